// The offline report: the dashboard's cards, rendered from values stored in the file.
(async () => {
  const gazedash = window.gazedash;
  const { createElement, createButton } = gazedash;
  const CONFIG = { displayModeBar: false, showSendToCloud: false, responsive: true };
  const FRAME_INTERVAL_MS = 90;
  const isTouch = matchMedia("(pointer: coarse)").matches;

  const compressed = new Blob([gazedash.decodeBase64(document.getElementById("data").text)]);
  const stream = compressed.stream().pipeThrough(new DecompressionStream("gzip"));
  const { pages, stimulusImages } = await new Response(stream).json();

  function createPlayer(graph, frames) {
    const lastIndex = frames.length - 1;
    const time = createElement("output", {}, frames[lastIndex].name);
    let timer = null;
    function showSelectedFrame() {
      time.textContent = frames[slider.value].name;
      gazedash.showFrame(graph, frames[slider.value]);
    }
    function advanceFrame() {
      if (!slider.isConnected) return togglePlayback();
      slider.value = (slider.valueAsNumber + 1) % frames.length;
      showSelectedFrame();
      if (slider.valueAsNumber === lastIndex) togglePlayback();
    }
    function togglePlayback() {
      timer = timer ? clearInterval(timer) : setInterval(advanceFrame, FRAME_INTERVAL_MS);
      button.textContent = timer ? "Pause" : "Play";
    }
    const range = { type: "range", max: lastIndex, value: lastIndex, "aria-label": "Time" };
    const slider = createElement("input", { ...range, oninput: showSelectedFrame });
    const button = createButton("Play", togglePlayback);
    return createElement("div", { class: "player" }, button, slider, time);
  }

  class Card {
    constructor(page, panel) {
      Object.assign(this, { page, panel });
      this.graph = createElement("div");
      const label = `${panel.title}. ${panel.caption}`;
      this.plot = createElement("div", { class: "plot", role: "img", "aria-label": label }, this.graph);
      this.figureContainer = createElement("div", { class: "figure" });
      const head = [createElement("h2", {}, panel.title), createElement("div", { class: "tools" })];
      this.element = createElement(
        "section",
        { class: `card span-${panel.width} ${panel.title ? "" : "answer"}`, "data-panel": panel.name },
        panel.title && createElement("div", { class: "card-head" }, head),
        createElement("div", { class: "summary" }),
        this.figureContainer,
        createElement("div", { class: "details" }),
      );
    }

    render(variant) {
      if (variant === this.variant) return;
      const { figure, table, csv, snippets } = variant;
      const previousFigure = this.variant?.figure;
      this.variant = variant;
      this.element.hidden = false;
      gazedash.renderContent(this.element, this.panel, variant, Boolean(figure));
      const isOffered = { SVG: figure, PNG: figure, CSV: csv, Code: snippets && (figure || table || csv) };
      gazedash.renderTools(this.element, isOffered, (tool) => this.applyTool(tool));
      const player = figure?.frames?.length && createPlayer(this.graph, figure.frames);
      this.figureContainer.replaceChildren(...[figure && this.plot, player].filter(Boolean));
      if (figure && (player || !gazedash.movePoints(this.graph, previousFigure, figure))) this.drawFigure(figure);
    }

    drawFigure(figure) {
      const { data, layout } = gazedash.copyFigure(figure);
      for (const image of layout.images ?? []) image.source = stimulusImages[image.source] ?? image.source;
      if (isTouch) layout.dragmode = false;
      this.plot.style.height = `${layout.height}px`;
      Plotly.react(this.graph, data, layout, CONFIG);
    }

    applyTool(tool) {
      const baseName = `${this.page.study}-${this.page.slug}-${this.panel.name}`;
      if (tool === "CSV") gazedash.saveBlob(new Blob([this.variant.csv]), `${baseName}.csv`);
      else if (tool === "Code") gazedash.showSnippets(this.variant.snippets);
      else gazedash.saveFigure(this.graph, tool.toLowerCase(), baseName, this.page.mark);
    }
  }

  function createField({ name, label, slider: isSlider, value, values, labels }, onChange) {
    const initialIndex = values.indexOf(value);
    const output = isSlider && createElement("output", {}, labels[initialIndex]);
    const oninput = ({ target }) => {
      if (output) output.textContent = target.ariaValueText = labels[target.value];
      onChange(name, values[target.value]);
    };
    const options = labels.map((text, index) => createElement("option", { value: index }, text));
    const range = { type: "range", max: values.length - 1, "aria-valuetext": labels[initialIndex] };
    const input = isSlider
      ? createElement("input", { ...range, oninput })
      : createElement("select", { oninput }, options);
    input.value = initialIndex;
    return createElement("label", { "data-control": name }, label, input, output);
  }

  function addChapter(page) {
    const state = { ...page.start };
    const cards = page.panels.map((panel) => new Card(page, panel));
    const matchesState = ({ when }) => Object.entries(when).every(([name, value]) => state[name] === value);
    function renderCards() {
      for (const card of cards) card.render(page.variants[card.panel.name].find(matchesState));
      gazedash.hideRedundantCards(elements);
    }
    function setValue(name, value) {
      state[name] = value;
      renderCards();
    }
    const fields = page.controls.map((control) => createField(control, setValue));
    const elements = cards.map((card) => card.element);
    const chapter = createElement(
      "section",
      { id: page.slug, class: "chapter" },
      createElement("h1", {}, page.question),
      fields.length > 0 && createElement("div", { class: "report-controls" }, fields),
      createElement("div", { class: "panels" }, elements),
    );
    document.getElementById("methods").before(chapter);
    document.querySelector("nav a:last-child").before(createElement("a", { href: `#${page.slug}` }, page.title));
    renderCards();
  }

  for (const page of pages) {
    addChapter(page);
    await new Promise((resolve) => setTimeout(resolve)); // lets the browser paint each chapter
  }
  document.body.dataset.page = "report";
})();
