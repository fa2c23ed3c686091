// Keeps dcc.Location in step with the controls, and opens the page that it names.
(() => {
  const gazedash = window.gazedash;
  const { setProps, changeQuery } = gazedash;
  const URL_DEBOUNCE_MS = 300; // also makes a drag one step for the back button

  let routeId = 0;
  let currentUrl = null; // the path and query that the page reflects
  let urlTimer = null;
  let isHistoryStep = false;
  let scrollToRestore = null;
  const scrollByUrl = new Map();

  const toRelativeUrl = (url) => {
    const { pathname, searchParams } = new URL(url, location);
    return `${pathname}?${searchParams}`;
  };
  const getScroll = () => ({ top: scrollY, height: document.getElementById("frame").offsetHeight });
  const confirmLeave = () => document.dispatchEvent(new Event("gazedash:leave", { cancelable: true }));

  function cancelUrlUpdate() {
    clearTimeout(urlTimer);
    urlTimer = null;
  }

  function scheduleUrlUpdate() {
    cancelUrlUpdate();
    urlTimer = setTimeout(() => {
      urlTimer = null;
      const url = `${location.pathname}?${gazedash.query}`;
      if (url === currentUrl) return;
      currentUrl = url;
      setProps("url", { href: url });
    }, URL_DEBOUNCE_MS);
  }

  // Writes the query into the current history entry, which dcc.Location cannot do.
  function replaceUrl(pathname = location.pathname) {
    cancelUrlUpdate();
    currentUrl = `${pathname}?${gazedash.query}`;
    history.replaceState(null, "", currentUrl);
  }

  // Returns whether the navigation started: a tool with unsaved work can prevent it.
  function navigate(url) {
    if (!confirmLeave()) return false;
    if (urlTimer) replaceUrl();
    setProps("url", { href: toRelativeUrl(url) });
    return true;
  }

  function createRoute(url, scroll) {
    scrollToRestore = scroll;
    gazedash.page = null;
    gazedash.closeCards();
    document.body.dataset.page = "";
    return { id: ++routeId, slug: url.pathname.slice(1), query: url.search };
  }

  function reloadPage() {
    if (urlTimer) replaceUrl();
    setProps("route", { data: createRoute(location, getScroll()) });
  }

  function followUrl(href) {
    const { no_update } = window.dash_clientside;
    const [url, wasHistoryStep] = [new URL(href ?? location.href, location), isHistoryStep];
    isHistoryStep = false;
    if (toRelativeUrl(url) === currentUrl) return no_update;
    if (wasHistoryStep && !confirmLeave()) {
      setProps("url", { href: currentUrl });
      return no_update;
    }
    cancelUrlUpdate();
    scrollByUrl.set(currentUrl, getScroll());
    currentUrl = toRelativeUrl(url);
    gazedash.query = url.searchParams;
    const { page } = gazedash;
    if (page?.panels && url.pathname === `/${page.slug}` && url.searchParams.get("study") === page.study) {
      setProps("sidebar-query", { data: gazedash.createRequest() });
      gazedash.updateCards();
      return no_update;
    }
    return createRoute(url, wasHistoryStep ? scrollByUrl.get(currentUrl) : null);
  }

  function openPage(page) {
    if (page.routeId !== routeId) return;
    const container = document.getElementById(`route-${routeId}`);
    if (!container) return void requestAnimationFrame(() => openPage(page)); // React has yet to mount it
    gazedash.page = page;
    if (page.study) gazedash.query.set("study", page.study);
    replaceUrl(`/${encodeURIComponent(page.slug)}`);
    document.title = `${page.title} · gazedash`;
    // The cards are still empty, so the page is held at its former height until they have loaded.
    container.classList.toggle("restoring", Boolean(scrollToRestore?.top));
    container.style.setProperty("--restored-height", `${scrollToRestore?.height ?? 0}px`);
    scrollTo(0, scrollToRestore?.top ?? 0);
    gazedash.openCards(container);
    document.body.dataset.page = page.slug;
  }

  function selectStudy(study) {
    const { page } = gazedash;
    if (!page || !study || study === page.study) return;
    if (!navigate(`?${changeQuery("", { study })}`)) setProps("study", { value: page.study });
  }

  history.scrollRestoration = "manual";
  addEventListener("popstate", () => {
    isHistoryStep = true;
  });

  // Not dcc.Link, which can neither wait for a value that is being typed nor be prevented.
  document.addEventListener("click", (event) => {
    const link = event.target.closest?.("a.go");
    if (!link) return;
    gazedash.readControls();
    if (link.classList.contains("keep")) link.search = gazedash.query;
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    navigate(link.href);
  });

  const followLink = (url) => void (url && navigate(url));

  Object.assign(gazedash, { navigate, reloadPage, replaceUrl, scheduleUrlUpdate });
  Object.assign(window.dash_clientside.gazedash, { followUrl, followLink, openPage, selectStudy });
})();
