// The heartbeat: notices an edit to the study, a lost server, and a server that has a new token.
(() => {
  const gazedash = window.gazedash;
  const OFFLINE_MESSAGE = "The server is not answering, so these results may be out of date.";
  const TOKEN_MESSAGE = "The server needs a new token. Open the link that it printed at its start.";

  let message = "";

  // Not a server callback, whose failure a page cannot observe.
  async function requestStatus() {
    const { page, viewerId } = gazedash;
    const query = new URLSearchParams({ viewer: viewerId, slug: page?.slug ?? "", study: page?.study ?? "" });
    const response = await fetch(`/status?${query}`).catch(() => null);
    const status = response?.ok ? await response.json() : null;
    const hasRecovered = status && message;
    const newMessage = status ? "" : response?.status === 401 ? TOKEN_MESSAGE : OFFLINE_MESSAGE;
    if (newMessage !== message) gazedash.setProps("connection", { children: (message = newMessage) });
    if (!status || page !== gazedash.page || page?.fingerprint === null) return;
    if (hasRecovered || (page && status.fingerprint !== page.fingerprint)) gazedash.reloadPage();
    else gazedash.recheckOffers();
    gazedash.schedulePoll(); // repeats a poll that was lost
  }

  addEventListener("pagehide", () => {
    if (gazedash.hasPressedRun) navigator.sendBeacon(`/close?viewer=${gazedash.viewerId}`);
  });

  window.dash_clientside.gazedash.checkConnection = () => void requestStatus();
})();
