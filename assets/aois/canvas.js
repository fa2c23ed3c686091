// The AOI editor's canvas: the stimulus image, its fixations, and outlines to draw and drag.
(() => {
  const gazedash = window.gazedash;
  const HANDLE_RADIUS_PX = 5.5;
  const SNAP_DISTANCE_PX = 9;
  const MIN_DRAG_DISTANCE_PX = 3;
  const LABEL_FONT_SIZE_PX = 13;
  const MISS_COLOR = "#1c2733";
  const ARROW_DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

  function createSvgElement(tag, attributes = {}, ...children) {
    const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    element.append(...children);
    return element;
  }

  function computeBoundingBox(points) {
    const [xs, ys] = [points.map(([x]) => x), points.map(([, y]) => y)];
    return [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)];
  }

  function getVertices({ points, box: [left, top, right, bottom] = [] }) {
    return (
      points ?? [
        [left, top],
        [right, top],
        [right, bottom],
        [left, bottom],
      ]
    );
  }

  function computeBoxSize(area) {
    const [left, top, right, bottom] = computeBoundingBox(getVertices(area));
    return (right - left) * (bottom - top);
  }

  const replaceVertices = (area, points) =>
    area.shape === "polygon" ? { ...area, points } : { ...area, box: computeBoundingBox(points) };
  const roundCoordinate = (value) => Math.round(value * 1e6) / 1e6;
  const roundImageCoordinate = (value) => Math.round(value * 1000) / 1000;
  const translateArea = (area, dx, dy) =>
    replaceVertices(
      area,
      getVertices(area).map(([x, y]) => [roundCoordinate(x + dx), roundCoordinate(y + dy)]),
    );
  const moveVertex = (area, index, point) =>
    replaceVertices(area, area.points?.with(index, point) ?? [getVertices(area)[(index + 2) % 4], point]);

  function hasPositiveArea(area) {
    if (area.box) return area.box[0] < area.box[2] && area.box[1] < area.box[3];
    const offsets = area.points.map(([x, y]) => [x - area.points[0][0], y - area.points[0][1]]);
    return offsets.some(([x, y]) => offsets.some(([u, v]) => x * v !== y * u));
  }

  function createOutline(area, attributes) {
    if (area.points) return createSvgElement("polygon", { points: area.points.join(" "), ...attributes });
    const [x, y, right, bottom] = area.box;
    const [width, height] = [right - x, bottom - y];
    const radii = area.shape === "ellipse" ? { rx: width / 2, ry: height / 2 } : {};
    return createSvgElement("rect", { x, y, width, height, ...radii, ...attributes });
  }

  gazedash.AoiCanvas = class {
    static hasPositiveArea = hasPositiveArea;

    drag = null;
    openVertices = null; // of the polygon being drawn

    constructor(editor) {
      this.editor = editor;
      this.background = createSvgElement("g");
      this.fixations = createSvgElement("g", { class: "fixations" });
      this.outlines = createSvgElement("g");
      const label = "The screen with its AOIs. Arrow keys move the selected one; Delete removes it.";
      const attributes = { class: "aoi-canvas", tabindex: 0, role: "application", "aria-label": label };
      this.element = createSvgElement("svg", attributes, this.background, this.fixations, this.outlines);
      this.element.onpointerdown = (event) => event.button === 0 && this.handlePointerDown(event);
      this.element.onpointermove = (event) => this.handlePointerMove(event);
      this.element.onpointerup = () => this.handlePointerUp();
      this.element.onpointercancel = () => this.drag && this.cancelGesture();
      this.element.onkeydown = (event) => this.handleKeyDown(event);
      new ResizeObserver(() => this.render()).observe(this.element);
    }

    // `points` are x, y and the index of a role, or -1 for a miss.
    showItem({ box, imageUrl }, points) {
      const [x, y, width, height] = [box[0], box[1], box[2] - box[0], box[3] - box[1]];
      if (JSON.stringify([box, imageUrl]) !== JSON.stringify([this.box, this.imageUrl])) {
        this.image = imageUrl && createSvgElement("image", { href: imageUrl, preserveAspectRatio: "none" });
        const screen = createSvgElement("rect", { x, y, width, height, class: "screen" });
        this.background.replaceChildren(screen, ...(this.image ? [this.image] : []));
        this.element.setAttribute("viewBox", `${x} ${y} ${width} ${height}`);
      }
      Object.assign(this, { box, imageUrl, item: this.editor.item });
      const colors = [MISS_COLOR, ...Object.keys(this.editor.colors).map((role) => this.editor.getColor({ role }))];
      const paths = colors.map((stroke, index) => {
        const dots = points.filter((point) => point[2] === index - 1).map((point) => `M${point[0]} ${point[1]}h0`);
        return createSvgElement("path", { stroke, d: dots.join("") });
      });
      this.fixations.replaceChildren(...paths);
      this.render();
    }

    // The size of one screen pixel in the study's coordinates.
    get pixelSize() {
      return 1 / (this.element.getScreenCTM()?.a || 1);
    }

    get tool() {
      const { hasAoiColumn, tool } = this.editor;
      return hasAoiColumn && tool !== "image" ? "none" : tool;
    }

    // The image as a rectangular area. An unmoved one keeps the height that stimuli.csv states.
    get imageArea() {
      const [position, { image }] = [this.editor.imagePositions.get(this.item), this.editor.savedItems.get(this.item)];
      if (!position) return null;
      const [left, top, width] = position;
      const height = position === image.position ? image.height : (width * image.size[1]) / image.size[0];
      return { shape: "rectangle", box: [left, top, left + width, top + height] };
    }

    // Scales the image about the corner opposite `vertex`, so that it keeps its aspect ratio.
    scaleImage(vertex, [x, y]) {
      const { size } = this.editor.savedItems.get(this.item).image;
      const vertices = getVertices(this.imageArea);
      const anchor = vertices[(vertex + 2) % 4];
      const signs = anchor.map((value, axis) => Math.sign(vertices[vertex][axis] - value));
      const scale = Math.max((signs[0] * (x - anchor[0])) / size[0], (signs[1] * (y - anchor[1])) / size[1], 0);
      const corner = anchor.map((value, axis) => value + signs[axis] * scale * size[axis]);
      return { shape: "rectangle", box: computeBoundingBox([anchor, corner]) };
    }

    moveImage({ box: [left, top, right] }) {
      this.editor.setImagePosition([this.item], [left, top, right - left].map(roundImageCoordinate));
    }

    render() {
      if (!this.box) return;
      const { editor, pixelSize, drag } = this;
      const { tool } = this;
      const imageArea = (tool === "image" && drag?.area) || this.imageArea;
      if (this.image && imageArea) {
        const [x, y, right, bottom] = imageArea.box;
        const attributes = { x, y, width: right - x, height: bottom - y };
        for (const [name, value] of Object.entries(attributes)) this.image.setAttribute(name, value);
      }
      const areas = drag?.area && tool !== "image" ? editor.areas.toSpliced(drag.index, 1, drag.area) : editor.areas;
      const entries = [...areas.entries()].filter(([, area]) => area.shape);
      entries.sort(([, a], [, b]) => computeBoxSize(b) - computeBoxSize(a)); // the smallest on top, within reach
      const elements = entries.flatMap(([index, area]) => {
        const [left, top, right] = computeBoundingBox(getVertices(area));
        const color = editor.getColor(area);
        const anchor =
          area.shape === "rectangle" ? { x: left + 5 * pixelSize } : { x: (left + right) / 2, "text-anchor": "middle" };
        const label = { ...anchor, y: top + 16 * pixelSize, "font-size": LABEL_FONT_SIZE_PX * pixelSize };
        const className = index === editor.selectedIndex ? "area selected" : "area";
        return [
          createOutline(area, { class: className, "data-index": index, stroke: color, fill: color }),
          createSvgElement("text", label, area.name ?? ""),
        ];
      });
      const createHandle = ([cx, cy], index) =>
        createSvgElement("circle", { class: "handle", "data-vertex": index, cx, cy, r: HANDLE_RADIUS_PX * pixelSize });
      if (tool === "image" && imageArea) {
        elements.push(
          createOutline(imageArea, { class: "image-outline" }),
          ...getVertices(imageArea).map(createHandle),
        );
      } else if (this.openVertices) {
        const points = [...this.openVertices, this.pointer].join(" ");
        elements.push(
          createSvgElement("polyline", { class: "open-polygon", points }),
          ...this.openVertices.map(createHandle),
        );
      } else if (tool === "move" && areas[editor.selectedIndex]?.shape) {
        // Not with a drawing tool, where a press on a corner starts the adjacent shape.
        elements.push(...getVertices(areas[editor.selectedIndex]).map(createHandle));
      }
      this.outlines.replaceChildren(...elements);
      this.element.dataset.tool = tool;
    }

    toStudyCoordinates({ clientX, clientY }) {
      const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(this.element.getScreenCTM().inverse());
      const [left, top, right, bottom] = this.box;
      const resolution = right - left > 10 ? 1 : 1000; // whole pixels, unless positions are fractions
      const clamp = (value, min, max) => Math.round(Math.min(Math.max(value, min), max) * resolution) / resolution;
      return [clamp(x, left, right), clamp(y, top, bottom)];
    }

    isWithin(a, b, distancePx) {
      return Math.hypot(a[0] - b[0], a[1] - b[1]) < distancePx * this.pixelSize;
    }

    handlePointerDown(event) {
      const { editor } = this;
      const { index, vertex } = event.target.dataset;
      const [origin, pressedIndex] = [this.toStudyCoordinates(event), index ? Number(index) : null];
      const startDrag = (areaIndex, computeArea) => {
        this.drag = { origin, pressedIndex, index: areaIndex, computeArea };
      };
      if (this.tool === "none") return editor.selectArea(pressedIndex);
      if (editor.tool === "polygon") return this.addVertex(origin);
      if (editor.tool === "image") {
        const translateImage = ([x, y]) => translateArea(this.imageArea, x - origin[0], y - origin[1]);
        if (this.imageArea)
          startDrag(null, vertex ? (point) => this.scaleImage(Number(vertex), point) : translateImage);
      } else if (editor.tool !== "move") {
        startDrag(editor.areas.length, (point) => ({ shape: editor.tool, box: computeBoundingBox([origin, point]) }));
      } else if (vertex) {
        startDrag(editor.selectedIndex, (point) =>
          moveVertex(editor.areas[editor.selectedIndex], Number(vertex), point),
        );
      } else {
        editor.selectArea(pressedIndex);
        if (index)
          startDrag(pressedIndex, ([x, y]) => translateArea(editor.areas[pressedIndex], x - origin[0], y - origin[1]));
      }
      this.element.setPointerCapture(event.pointerId);
    }

    handlePointerMove(event) {
      const { drag } = this;
      if (!drag && !this.openVertices) return;
      this.pointer = this.toStudyCoordinates(event);
      if (drag && (drag.area || !this.isWithin(drag.origin, this.pointer, MIN_DRAG_DISTANCE_PX))) {
        drag.area = drag.computeArea(this.pointer);
      }
      this.render();
    }

    handlePointerUp() {
      const { drag, editor } = this;
      if (!drag) return;
      this.drag = null;
      const isNew = drag.index === editor.areas.length;
      if (!drag.area || !hasPositiveArea(drag.area)) editor.selectArea(isNew ? drag.pressedIndex : drag.index);
      else if (editor.tool === "image") this.moveImage(drag.area);
      else if (isNew) editor.addArea(drag.area);
      else editor.replaceArea(drag.index, drag.area);
    }

    // A click on the first vertex closes the polygon, and so does a second click on the last.
    addVertex(point) {
      const vertices = (this.openVertices ??= []);
      const isOnEnd =
        vertices.length && [vertices[0], vertices.at(-1)].some((end) => this.isWithin(end, point, SNAP_DISTANCE_PX));
      this.pointer = point;
      if (!isOnEnd) vertices.push(point);
      else if (vertices.length >= 3) this.closePolygon();
      this.render();
    }

    closePolygon() {
      const area = { shape: "polygon", points: this.openVertices };
      if (!hasPositiveArea(area)) return;
      this.openVertices = null;
      this.editor.addArea(area);
    }

    cancelGesture() {
      this.drag = this.openVertices = null;
      this.render();
    }

    handleKeyDown(event) {
      const { editor } = this;
      const area = !editor.hasAoiColumn && !this.drag && !this.openVertices && editor.areas[editor.selectedIndex];
      const offset = ARROW_DIRECTIONS[event.key]?.map((sign) => sign * (event.shiftKey ? 10 : 1));
      if (event.key === "Escape") this.cancelGesture();
      else if (event.key === "Enter" && this.openVertices) this.closePolygon();
      else if (editor.tool === "image" && offset && this.imageArea)
        this.moveImage(translateArea(this.imageArea, ...offset));
      else if (area && ["Delete", "Backspace"].includes(event.key)) editor.removeArea(editor.selectedIndex);
      else if (area?.shape && offset) editor.replaceArea(editor.selectedIndex, translateArea(area, ...offset));
      else return;
      event.preventDefault();
    }
  };
})();
