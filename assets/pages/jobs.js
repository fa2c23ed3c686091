// Triggers `poll_jobs` while cards wait for jobs, and handles their Run and Cancel buttons.
(() => {
  const gazedash = window.gazedash;
  const POLL_INTERVAL_MS = { min: 40, max: 400 };
  const POLL_TIMEOUT_MS = 20_000;

  let lastPollTime = null; // null unless a poll is scheduled or in flight
  let intervalMs = POLL_INTERVAL_MS.min;

  const listCards = (state) => gazedash.cards.filter((card) => card.hasState(state));
  const findTriggeredCard = () => gazedash.findCard(gazedash.getTriggeredId()?.panel);

  function sendPoll() {
    if (gazedash.page?.panels) gazedash.setProps("poll", { data: gazedash.createRequest() });
    else lastPollTime = null;
  }

  function schedulePoll() {
    if (!listCards("working").length) {
      intervalMs = POLL_INTERVAL_MS.min;
    } else if (lastPollTime === null || performance.now() - lastPollTime > POLL_TIMEOUT_MS) {
      lastPollTime = performance.now();
      setTimeout(sendPoll, intervalMs);
      intervalMs = Math.min(1.5 * intervalMs, POLL_INTERVAL_MS.max);
    }
  }

  function receiveJobs({ request, keys }) {
    lastPollTime = null;
    for (const card of listCards("working")) {
      if (!card.isCurrent() || card.result.requestTime > request.time) continue;
      card.result.jobKey = keys[card.panel.name];
      if (!card.result.jobKey) card.invalidate(card.isRunning ? "run" : "update");
    }
    gazedash.synchronizeCards();
  }

  // Also resumes the cards that were cancelled together with this one.
  function runPanel() {
    const target = findTriggeredCard();
    if (!target) return;
    for (const card of listCards("offer")) if (target.isCancelled && card.isCancelled) card.invalidate("update");
    target.invalidate("run");
    target.isRunning = gazedash.hasPressedRun = true;
    gazedash.synchronizeCards();
  }

  // Stops the page's work, except other jobs that the user started with Run.
  function cancelPanel() {
    const target = findTriggeredCard();
    if (!target) return;
    for (const card of gazedash.cards) {
      const isOtherRun = card.isRunning && card.result?.jobKey !== target.result.jobKey;
      if (!isOtherRun && (!card.isCurrent() || card.hasState("working"))) card.invalidate("check");
    }
    gazedash.synchronizeCards();
  }

  Object.assign(gazedash, { schedulePoll });
  Object.assign(window.dash_clientside.gazedash, { receiveJobs, runPanel, cancelPanel });
})();
