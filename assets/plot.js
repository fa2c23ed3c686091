// Plotly helpers for the dashboard and the report: fast updates, replay, and saving for print.
(() => {
  const gazedash = window.gazedash;
  const PNG_SCALE = 4;
  // A bitmap at screen resolution with fewer pixels per cell is a smooth density, and stays a bitmap.
  const MIN_PIXELS_PER_CELL = 16;
  const REDRAW_AFTER_RESIZE_MS = 500;
  const SVG_NAMESPACE = "http://www.w3.org/2000/svg";

  const INSTANT = { frame: { duration: 0, redraw: false }, transition: { duration: 0 }, mode: "immediate" };

  const describeAllButPositions = ({ data, layout }) =>
    JSON.stringify([layout, data.map(({ x, y, ...trace }) => [x?.length, y?.length, trace])]);

  // Plotly mutates the traces that it draws, and their nested attributes.
  const copyFigure = ({ data, layout }) => ({ data: structuredClone(data), layout: structuredClone(layout) });

  function showFrame(graph, { data, traces }) {
    Plotly.animate(graph, { data, traces }, INSTANT).catch(() => {}); // rejects if a newer frame interrupts it
  }

  // If `figure` differs from `previous`, which `graph` shows, only in the positions of points on
  // fixed axes, moves those and returns true. That takes a fraction of the time of a full redraw.
  function movePoints(graph, previous, figure) {
    if (!graph?.layout || !previous || Object.values(graph.layout).some((part) => part?.autorange)) return false;
    if (describeAllButPositions(previous) !== describeAllButPositions(figure)) return false;
    const getPositions = ({ x, y }) => JSON.stringify([x, y]);
    const hasMoved = (trace, index) => getPositions(trace) !== getPositions(previous.data[index]);
    if (figure.data.some((trace, index) => trace.type !== "scatter" && hasMoved(trace, index))) return false;
    const firstIndex = figure.data.findIndex(hasMoved);
    if (firstIndex < 0) return true;
    // Every later scatter trace is listed too, since Plotly raises the listed ones above the others.
    const traces = [...figure.data.keys()].slice(firstIndex).filter((index) => figure.data[index].type === "scatter");
    const data = traces.map((index) => ({ x: figure.data[index].x, y: figure.data[index].y }));
    showFrame(graph, { data, traces });
    return true;
  }

  async function readPixels(url) {
    const image = new Image();
    image.src = url;
    await image.decode();
    const { width, height } = image;
    const context = new OffscreenCanvas(width, height).getContext("2d");
    context.drawImage(image, 0, 0);
    return { width, height, pixels: new Uint32Array(context.getImageData(0, 0, width, height).data.buffer) };
  }

  // Run-length encodes each row, and merges equal runs of consecutive rows.
  function findCells({ width, height, pixels }) {
    const cells = [];
    let previousRow = new Map();
    for (let top = 0; top < height; top++) {
      const row = new Map();
      for (let left = 0, right = 1; left < width; right++) {
        const color = pixels[top * width + left];
        if (right < width && pixels[top * width + right] === color) continue;
        const key = `${left} ${right} ${color}`;
        const cell = previousRow.get(key) ?? { left, right, top, color };
        if (!previousRow.has(key) && color >>> 24) cells.push(cell);
        cell.bottom = top + 1;
        row.set(key, cell);
        left = right;
      }
      previousRow = row;
    }
    return cells;
  }

  // Plotly saves a heatmap as a bitmap, often of one pixel a cell, which rsvg and CairoSVG blur.
  async function vectorizeHeatmap(image) {
    const bitmap = await readPixels(image.href.baseVal);
    const [x, y, width, height] = ["x", "y", "width", "height"].map((name) => Number(image.getAttribute(name)));
    const cells = findCells(bitmap);
    const isScreenResolution = Math.abs(bitmap.width - width) <= 1 && Math.abs(bitmap.height - height) <= 1;
    if (isScreenResolution && cells.length * MIN_PIXELS_PER_CELL > bitmap.pixels.length) return;
    const group = document.createElementNS(SVG_NAMESPACE, "g");
    group.setAttribute("transform", `translate(${x} ${y}) scale(${width / bitmap.width} ${height / bitmap.height})`);
    group.setAttribute("shape-rendering", "crispEdges");
    for (const [color, sameColorCells] of Map.groupBy(cells, (cell) => cell.color)) {
      const [red, green, blue, alpha] = new Uint8Array(Uint32Array.of(color).buffer);
      const outlines = sameColorCells.map(
        ({ left, right, top, bottom }) => `M${left} ${top}H${right}V${bottom}H${left}Z`,
      );
      const path = group.appendChild(document.createElementNS(SVG_NAMESPACE, "path"));
      path.setAttribute("d", outlines.join(""));
      path.setAttribute("fill", `rgb(${red},${green},${blue})`);
      if (alpha < 255) path.setAttribute("fill-opacity", (alpha / 255).toFixed(3));
    }
    image.replaceWith(group);
  }

  async function vectorizeSvg(text) {
    const svg = new DOMParser().parseFromString(text, "image/svg+xml");
    await Promise.all([...svg.querySelectorAll(".heatmaplayer image")].map(vectorizeHeatmap));
    return new XMLSerializer().serializeToString(svg);
  }

  // `mark` is the layout title that labels simulated data, or null.
  async function saveFigure(graph, format, baseName, mark) {
    const figure = { data: graph.data, layout: { ...graph.layout, ...(mark && { title: mark }) } };
    const size = { width: graph.clientWidth, height: graph.clientHeight, scale: format === "png" ? PNG_SCALE : 1 };
    const data = await Plotly.toImage(figure, { format, imageDataOnly: true, ...size });
    const bytes = format === "svg" ? await vectorizeSvg(data) : gazedash.decodeBase64(data);
    gazedash.saveBlob(new Blob([bytes]), `${baseName}.${format}`);
  }

  // Plotly's own resize keeps the margins that a wrapped legend needed at the former width.
  let resizeTimer;
  addEventListener("resize", () => {
    clearTimeout(resizeTimer);
    const redrawGraphs = () => Promise.all([...document.querySelectorAll(".js-plotly-plot")].map(Plotly.redraw));
    resizeTimer = setTimeout(redrawGraphs, REDRAW_AFTER_RESIZE_MS);
  });

  const decodeBase64 = (text) => Uint8Array.from(atob(text), (character) => character.charCodeAt(0));

  Object.assign(gazedash, { copyFigure, movePoints, showFrame, saveFigure, decodeBase64 });
})();
