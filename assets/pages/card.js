// One card: what it shows, and whether that is current. Its components are in gazedash/web/cards.py.
(() => {
  const gazedash = window.gazedash;
  const { getProps, setProps } = gazedash;
  const MIN_VISIBLE_PX = 80; // a card that shows only its heading counts as out of view
  const FADE_DELAY_MS = 300;

  gazedash.Card = class {
    result = null; // the latest from the server; its `reads` are the controls that it depends on
    query = null; // that `result` was rendered for; null forces a request
    action = "update"; // to send with the next request; see `Action` in gazedash/web/panels.py
    isCancelled = false;
    isRunning = false; // whether Run was pressed for the job in progress
    graphKey = null;
    variants = new Map(); // preloaded results and figures, by cache key
    variantFigure = null; // the preloaded figure on display, if any

    constructor(panel, container) {
      this.panel = panel;
      this.element = container.querySelector(`[data-panel="${panel.name}"]`);
    }

    getId = (part) => ({ part, panel: this.panel.name });
    getGraph = () => this.element.querySelector(".js-plotly-plot");
    hasState = (state) => this.result?.state === state;
    followClick = (values) => gazedash.followClick(this.panel.click, values);

    // Without `reads`, a result depends on the whole query.
    getCacheKey(query, reads = this.result?.reads) {
      return reads ? JSON.stringify(reads.map((name) => [name, query.getAll(name)])) : `${query}`;
    }

    isCurrent() {
      return Boolean(this.query) && this.getCacheKey(this.query) === this.getCacheKey(gazedash.query);
    }

    isVisible() {
      const { top, bottom } = this.element.getBoundingClientRect();
      return top < innerHeight - MIN_VISIBLE_PX && bottom > MIN_VISIBLE_PX;
    }

    invalidate(action) {
      Object.assign(this, { action, query: null });
    }

    // Returns the fields of `CardRequest`.
    describeRequest(action = this.action) {
      const hasStatus = this.hasState("working") || this.hasState("offer");
      return { panel: this.panel.name, action, graphKey: this.graphKey, hasStatus };
    }

    updateState() {
      const state = this.isCurrent() ? this.result.state : this.result ? "stale" : "new";
      if (state === this.element.dataset.state) return;
      this.element.dataset.state = state;
      // By a timer: a delayed CSS transition would repaint the whole card on every slider move.
      if (state === "stale" || state === "working") {
        this.fadeTimer ??= setTimeout(() => this.element.classList.add("faded"), FADE_DELAY_MS);
      } else {
        this.fadeTimer = clearTimeout(this.fadeTimer);
        this.element.classList.remove("faded");
      }
    }

    // Shows the preloaded variant for the current query. Returns false if only the server can.
    showVariant() {
      const variant = this.query && this.hasState("done") && this.variants.get(this.getCacheKey(gazedash.query));
      if (!variant || (variant.result.graphKey ?? null) !== this.graphKey) return false;
      const { result, figure } = variant;
      const previous = this.variantFigure ?? this.variants.get(this.getCacheKey(this.query))?.figure;
      const graph = this.getGraph();
      const canMove = figure && !result.frames && !graph?.matches(".dash-graph--pending");
      if (figure && !(canMove && gazedash.movePoints(graph, previous, figure))) {
        setProps(this.getId("graph"), { figure: gazedash.copyFigure(figure) });
      }
      this.showResult(result, gazedash.query);
      this.variantFigure = figure;
      return true;
    }

    // A card that waits for a job keeps its previous content.
    showResult(result, query) {
      const { element, panel } = this;
      Object.assign(this, { result, query });
      element.dataset.status = result.state;
      if (result.state === "working") return;
      Object.assign(this, { graphKey: result.graphKey ?? null, variantFigure: null, isRunning: false });
      const hasFigure = Boolean(this.graphKey);
      const hasResult = hasFigure || result.table || (result.stats?.length && panel.export);
      gazedash.renderContent(element, panel, result, hasFigure, panel.click && this.followClick);
      const isOffered = { SVG: hasFigure, PNG: hasFigure, CSV: hasResult && panel.export, Code: hasResult };
      gazedash.renderTools(element, isOffered, (tool) => gazedash.applyTool(tool, this));
      if (result.frames?.length) this.resetPlayer();
    }

    resetPlayer() {
      const slider = getProps(this.getId("step"));
      if (slider.value !== slider.max) setProps(slider.id, { value: slider.max });
      requestAnimationFrame(() => this.showFrameName(this.result.frames?.at(-1)));
    }

    showFrameName(frame) {
      this.element.querySelector(".player output")?.replaceChildren(frame?.name ?? "");
    }
  };

  function followGraphClick() {
    const card = gazedash.findCard(gazedash.getTriggeredId()?.panel);
    const points = card?.panel.click && getProps(card.getId("graph")).clickData.points;
    const values = points?.find((point) => point.customdata)?.customdata;
    if (values) card.followClick([values].flat());
  }

  // Returns the slider's value, the button's label, and whether the timer is disabled.
  function updatePlayer(step, _clickCount, _tickCount, lastStep, isPaused) {
    const { part, panel } = window.dash_clientside.callback_context.triggered_id;
    const card = gazedash.findCard(panel);
    const frames = card?.result.frames;
    const nextStep = part === "timer" ? (step + 1) % (lastStep + 1) : step;
    const willPause = !frames || (part === "play" ? !isPaused : isPaused || nextStep === lastStep);
    if (frames) {
      const frame = frames[Math.round((nextStep / lastStep) * (frames.length - 1))];
      gazedash.showFrame(card.getGraph(), frame);
      card.showFrameName(frame);
    }
    return [nextStep, willPause ? "Play" : "Pause", willPause];
  }

  Object.assign(window.dash_clientside.gazedash, { followGraphClick, updatePlayer });
})();
