"""The objects in the scenes, as flat shapes in a square of side 100."""

from functools import cache

from PIL import Image, ImageDraw

OVERSAMPLING = 3  # Pillow does not smooth the edges of shapes
ACCENT = "accent"  # placeholder for the color that differs between copies of an object
WHITE, DARK, WOOD, GLASS = "#fdfcf8", "#3d4351", "#80604a", "#cfe6f2"
LEAF, PINE, GOLD, SAND = "#4e9560", "#2f7057", "#f6c94e", "#ecd9a6"

# Primitives are drawn in order: a Pillow shape, a color, and its coordinates.
PRIMITIVES = {
    "sun": f"ellipse #fbe9a9 8 8 92 92; ellipse {GOLD} 20 20 80 80",
    "cloud": f"""ellipse {WHITE} 0 44 36 72; ellipse {WHITE} 20 24 64 68;
        ellipse {WHITE} 50 34 84 68; ellipse {WHITE} 68 48 100 72; rectangle {WHITE} 18 56 84 72""",
    "balloon": f"""line {DARK} 41 68 45 86; line {DARK} 59 68 55 86; rectangle {WOOD} 43 84 57 96;
        polygon {ACCENT} 25 48 75 48 58 73 42 73; ellipse {ACCENT} 20 2 80 64;
        ellipse {WHITE} 34 2 66 73; ellipse {ACCENT} 44 2 56 73""",
    "kite": f"""line {DARK} 46 66 36 78 44 86 30 98; polygon {ACCENT} 58 6 80 34 46 68 28 26;
        polygon {WHITE} 58 6 80 34 54 30; polygon {WHITE} 28 26 54 30 46 68""",
    "birds": f"""line {DARK} 12 36 26 33 37 44 48 33 62 36;
        line {DARK} 48 60 60 57 69 66 78 57 90 60; line {DARK} 16 70 25 68 32 75 39 68 48 70""",
    "plane": f"""polygon {ACCENT} 4 26 15 26 30 50 10 52; ellipse {WHITE} 6 41 98 61;
        polygon {ACCENT} 44 53 64 53 42 80 32 80; ellipse {DARK} 78 45 88 50""",
    "house": f"""rectangle {WOOD} 66 16 75 40; rectangle {WHITE} 18 46 82 88;
        polygon {ACCENT} 8 48 50 12 92 48; rectangle {WOOD} 28 60 43 88;
        rectangle {GLASS} 54 58 73 75""",
    "barn": f"""polygon {ACCENT} 14 88 14 46 28 24 50 14 72 24 86 46 86 88;
        line {WHITE} 35 87 35 56 65 56 65 87 35 56 35 87 65 56; ellipse {WHITE} 44 32 56 44""",
    "windmill": f"""polygon {WHITE} 36 96 43 38 57 38 64 96; rectangle {WOOD} 46 80 54 96;
        polygon {ACCENT} 50 38 16 12 28 2; polygon {ACCENT} 50 38 76 4 86 16;
        polygon {ACCENT} 50 38 84 64 72 74; polygon {ACCENT} 50 38 24 72 14 60""",
    "tree": f"""rectangle {WOOD} 45 56 55 96; ellipse {LEAF} 12 28 56 70;
        ellipse {LEAF} 44 28 88 70; ellipse #62a86e 24 4 76 56;
        ellipse {ACCENT} 30 46 38 54; ellipse {ACCENT} 62 40 70 48""",
    "pine": f"""rectangle {WOOD} 45 78 55 97; polygon {PINE} 18 82 50 36 82 82;
        polygon #3a8064 24 60 50 18 76 60; polygon #479070 32 38 50 2 68 38""",
    "tent": f"polygon {ACCENT} 6 82 50 18 94 82; polygon {DARK} 36 82 50 42 64 82",
    "sheep": f"""line {DARK} 32 62 32 80; line {DARK} 60 62 60 80; ellipse {WHITE} 14 36 50 68;
        ellipse {WHITE} 28 28 62 70; ellipse {WHITE} 44 34 76 68; ellipse {DARK} 68 32 88 52""",
    "car": f"""polygon {ACCENT} 4 70 6 52 22 48 32 30 66 30 78 48 96 54 96 70;
        polygon {GLASS} 29 48 36 35 63 35 71 48; ellipse {DARK} 17 60 37 80;
        ellipse {DARK} 64 60 84 80""",
    "cactus": f"""ellipse {LEAF} 40 6 60 26; rectangle {LEAF} 40 16 60 94;
        polygon {LEAF} 18 32 30 32 30 52 40 52 40 64 18 60; ellipse {ACCENT} 45 1 55 11;
        polygon {LEAF} 82 24 70 24 70 42 60 42 60 54 82 50""",
    "snowman": f"""ellipse {WHITE} 24 46 76 96; ellipse {WHITE} 33 20 67 54;
        rectangle {ACCENT} 34 47 66 55; rectangle {DARK} 39 6 61 24; line {DARK} 31 24 69 24;
        polygon #e8863c 50 33 70 38 50 41; ellipse {DARK} 47 66 53 72""",
    "boat": f"""polygon {WHITE} 52 4 52 66 88 66; polygon {GOLD} 47 18 47 66 18 66;
        polygon {ACCENT} 8 71 92 71 78 88 22 88""",
    "fish": f"""polygon {ACCENT} 8 32 34 50 8 68; ellipse {ACCENT} 24 32 90 68;
        ellipse {WHITE} 70 42 80 52; ellipse {DARK} 74 45 79 50""",
    "lighthouse": f"""ellipse {SAND} 8 78 92 99; polygon {WHITE} 36 88 42 28 58 28 64 88;
        polygon {ACCENT} 38 68 39.5 52 60.5 52 62 68; rectangle {GOLD} 43 16 57 28;
        polygon {ACCENT} 38 17 50 3 62 17""",
}


@cache
def draw_sprite(name: str, accent: str, size: int) -> Image.Image:
    scale = size * OVERSAMPLING / 100
    canvas = Image.new("RGBA", (size * OVERSAMPLING,) * 2)
    draw = ImageDraw.Draw(canvas)
    for primitive in PRIMITIVES[name].split(";"):
        shape, color, *numbers = primitive.split()
        width = {"width": round(3 * scale), "joint": "curve"} if shape == "line" else {}
        points = [scale * float(number) for number in numbers]
        getattr(draw, shape)(points, fill=accent if color == ACCENT else color, **width)
    return canvas.reduce(OVERSAMPLING)
