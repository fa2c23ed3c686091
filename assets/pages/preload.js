// Triggers `render_variants`, so that a control moves its cards with no request. A panel that
// declares a slider in `preload` gets all of its values. Others get the focused control's neighbors.
(() => {
  const gazedash = window.gazedash;
  const { getProps, changeQuery } = gazedash;
  const BATCH_SIZE = 12;
  const NEIGHBORHOOD_SIZE = 3; // the current value, the next and the previous
  const MAX_VARIANTS_PER_CARD = 400;
  const REQUEST_TIMEOUT_MS = 20_000;

  let activeName = null; // of the control that was last focused, or slider that was pointed at
  let request = null; // in flight
  let isScheduled = false;

  function listValuesByDistance({ kind, id }) {
    const { min, max, step, drag_value: dragValue, options, value } = getProps(id);
    const isSlider = kind === "Slider";
    const values = isSlider
      ? Array.from({ length: Math.round((max - min) / step) + 1 }, (_, index) =>
          Number((min + index * step).toFixed(6)),
        )
      : options.map((option) => option.value);
    const currentIndex = isSlider ? Math.round((dragValue - min) / step) : values.indexOf(value);
    const getDistance = (index) => Math.abs(index - currentIndex - 0.25); // the next before the previous
    return [...values.keys()].sort((a, b) => getDistance(a) - getDistance(b)).map((index) => `${values[index]}`);
  }

  function sendPreloadRequest() {
    isScheduled = false;
    if (!gazedash.cards.length || gazedash.isRequestPending()) return;
    if (request && performance.now() - request.time < REQUEST_TIMEOUT_MS) return;
    const specs = getProps("controls").data;
    const control = activeName in specs ? activeName : gazedash.cards.flatMap((card) => card.panel.preload)[0];
    if (!["Slider", "Picker"].includes(specs[control]?.kind)) return;
    const neighborCount = specs[control].live === false ? 0 : NEIGHBORHOOD_SIZE;
    const valueCounts = gazedash.cards.map((card) => {
      if (!card.hasState("done") || !card.result.reads.includes(control)) return 0;
      return card.panel.preload.includes(control) ? Infinity : card.isVisible() ? neighborCount : 0;
    });
    const isMissing = (card, value) =>
      !card.variants.has(card.getCacheKey(changeQuery(gazedash.query, { [control]: value })));
    const [values, panels] = [[], []];
    for (const [rank, value] of listValuesByDistance(specs[control]).entries()) {
      const cards = gazedash.cards.filter((card, index) => rank < valueCounts[index] && isMissing(card, value));
      if (!cards.length) continue;
      values.push(value);
      panels.push(cards.map((card) => card.panel.name));
      if (values.length === BATCH_SIZE) break;
    }
    if (!values.length) return;
    request = gazedash.createRequest({ control, values, panels });
    gazedash.setProps("preload", { data: request });
  }

  // After the next paint, which it must not delay.
  function schedulePreload() {
    if (!isScheduled) requestAnimationFrame(() => setTimeout(sendPreloadRequest));
    isScheduled = true;
  }

  function receivePreloaded({ request: { routeId, query, control }, entries }) {
    request = null;
    for (const { value, variants } of routeId === gazedash.page?.routeId ? entries : []) {
      const variantQuery = changeQuery(query, { [control]: value });
      for (const [name, variant] of Object.entries(variants)) {
        const card = gazedash.findCard(name);
        const key = card.getCacheKey(variantQuery);
        if (card.variants.size > MAX_VARIANTS_PER_CARD) card.variants.clear();
        // Null marks a value that only the server can render, so that it is not requested again.
        card.variants.set(
          key,
          variant && key === card.getCacheKey(variantQuery, variant.result.reads) ? variant : null,
        );
      }
    }
    schedulePreload();
  }

  for (const [type, selector] of [
    ["pointerover", ".sidebar section .Slider"],
    ["focusin", ".sidebar section .field"],
  ]) {
    document.addEventListener(type, ({ target }) => {
      const name = target.closest?.(selector)?.dataset.control;
      if (!name || name === activeName) return;
      activeName = name;
      schedulePreload();
    });
  }

  Object.assign(gazedash, { schedulePreload });
  Object.assign(window.dash_clientside.gazedash, { receivePreloaded });
})();
