// The state that the dashboard's clientside callbacks share, and access to Dash's public API.
// Dash loads this directory after assets/*.js, in alphabetical order.
(() => {
  const gazedash = window.gazedash;

  Object.assign(gazedash, {
    // The "page" store's data, or null while a page is loading.
    page: null,
    // The controls' values. The URL follows after a pause, since writing it delays a repaint.
    query: new URLSearchParams(location.search),
    // Identifies this tab's job subscriptions.
    viewerId: crypto.getRandomValues(new Uint32Array(4)).join("-"),

    getProps: (id) => window.dash_component_api.getLayout(id)?.props,
    setProps: (id, props) => window.dash_clientside.set_props(id, props),

    // Returns the id of the component whose prop triggered the callback with a truthy value.
    getTriggeredId() {
      const { triggered } = window.dash_clientside.callback_context;
      const propId = triggered.find(({ value }) => value)?.prop_id;
      const id = propId?.slice(0, propId.lastIndexOf("."));
      return id?.startsWith("{") ? JSON.parse(id) : id;
    },

    // Returns a copy of `query` with `changes`. A list repeats its key, and undefined removes it.
    changeQuery(query, changes) {
      const changedQuery = new URLSearchParams(query);
      for (const [name, value] of Object.entries(changes)) {
        const [first, ...others] = [value].flat();
        if (value === undefined) changedQuery.delete(name);
        else changedQuery.set(name, first ?? "");
        for (const other of others) changedQuery.append(name, other);
      }
      return changedQuery;
    },

    // Returns the fields of `PageRequest`. Dash ignores a store update that changes nothing.
    createRequest: (fields) => ({
      viewer: gazedash.viewerId,
      slug: gazedash.page.slug,
      routeId: gazedash.page.routeId,
      query: `${gazedash.query}`,
      isTouch: matchMedia("(pointer: coarse)").matches,
      time: performance.now(),
      ...fields,
    }),
  });

  window.dash_clientside = { ...window.dash_clientside, gazedash: {} };
})();
