// Triggers `render_cards` for the cards that a control has outdated, those in view first.
(() => {
  const gazedash = window.gazedash;
  const OFFSCREEN_DELAY_MS = 200; // cards out of view wait for a pause in a drag
  const REQUEST_TIMEOUT_MS = 20_000;

  // The one in flight. Dash would discard its response if another were sent, so a dragged slider
  // would show nothing until it stopped.
  let request = null;
  let timer = null;
  let debounceEnd = 0;
  let offscreenDelayEnd = 0;
  let revealTarget = null;

  gazedash.cards = [];
  const findCard = (name) => gazedash.cards.find((card) => card.panel.name === name);
  const isRequestPending = () => Boolean(request) && performance.now() - request.time < REQUEST_TIMEOUT_MS;
  const isInFlight = (card) => isRequestPending() && request.cards.some(({ panel }) => panel === card.panel.name);

  function sendRequest(cardRequests, isBackground) {
    request = gazedash.createRequest({ cards: cardRequests, isBackground });
    gazedash.setProps("request", { data: request });
  }

  function updateOutdatedCards(now) {
    const outdatedCards = gazedash.cards.filter((card) => !card.isCurrent());
    const visibleCards = outdatedCards.filter((card) => card.isVisible());
    const isBackground = !visibleCards.length;
    const dueCards = isBackground && now >= offscreenDelayEnd ? outdatedCards : visibleCards;
    const serverCards = dueCards.filter((card) => isInFlight(card) || !card.showVariant());
    if (serverCards.length && now >= debounceEnd && !(isRequestPending() && (isBackground || !request.isBackground))) {
      sendRequest(
        serverCards.map((card) => card.describeRequest()),
        isBackground,
      );
    }
  }

  function synchronizeCards() {
    const { cards } = gazedash;
    const now = performance.now();
    clearTimeout(timer);
    updateOutdatedCards(now);
    for (const card of cards) card.updateState();
    gazedash.hideRedundantCards(cards.map((card) => card.element));
    if (cards.every((card) => card.isCurrent())) finishLoading();
    else timer = setTimeout(synchronizeCards, debounceEnd > now ? debounceEnd - now : OFFSCREEN_DELAY_MS);
    gazedash.schedulePoll();
    gazedash.schedulePreload();
  }

  function receiveResults(response) {
    if (response.request.routeId !== gazedash.page?.routeId) return;
    if (response.request.time === request?.time) request = null;
    const query = new URLSearchParams(response.request.query);
    for (const { panel, action } of response.request.cards) {
      const [card, result] = [findCard(panel), response.results[panel]];
      if (!result) continue; // the server ran out of time, and it is requested again
      const wasInvalidated = card.action !== "update" && card.action !== action;
      card.showResult({ ...result, requestTime: response.request.time }, wasInvalidated ? null : query);
      card.isCancelled = action === "check" && result.state === "offer";
      if (!wasInvalidated) card.action = "update";
    }
    synchronizeCards();
  }

  // Asks whether another viewer has computed a result that was cancelled or never run here.
  function recheckOffers() {
    const offers = gazedash.cards.filter((card) => card.hasState("offer"));
    if (!offers.length || isRequestPending() || !gazedash.cards.every((card) => card.isCurrent())) return;
    sendRequest(
      offers.map((card) => card.describeRequest(card.isCancelled ? "check" : "update")),
      true,
    );
  }

  function scrollToRevealTarget() {
    if (!revealTarget || revealTarget.slug !== gazedash.page?.slug) return false;
    findCard(revealTarget.panel)?.element.scrollIntoView({ behavior: "smooth", block: "nearest" });
    return true;
  }

  function finishLoading() {
    if (scrollToRevealTarget()) revealTarget = null;
    if (gazedash.cards.some((card) => card.hasState("working"))) return;
    document.querySelector(".restoring")?.classList.remove("restoring");
  }

  // Scrolls now if possible, and again when the cards have their final heights.
  function revealCard(slug, panel) {
    revealTarget = panel ? { slug, panel } : null;
    scrollToRevealTarget();
    if (gazedash.cards.every((card) => card.isCurrent())) finishLoading();
  }

  function updateCards(delayMs = 0) {
    debounceEnd = performance.now() + delayMs;
    offscreenDelayEnd = performance.now() + OFFSCREEN_DELAY_MS;
    synchronizeCards();
  }

  function openCards(container) {
    gazedash.cards = (gazedash.page.panels ?? []).map((panel) => new gazedash.Card(panel, container));
    updateCards();
  }

  function closeCards() {
    [gazedash.cards, request] = [[], null];
    clearTimeout(timer);
  }

  Object.assign(gazedash, { openCards, closeCards, updateCards, synchronizeCards, recheckOffers });
  Object.assign(gazedash, { revealCard, findCard, isRequestPending });
  Object.assign(window.dash_clientside.gazedash, { receiveResults });
})();
