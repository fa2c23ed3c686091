// Copies the values of the sidebar's dcc components into the query, and those of clicks into both.
(() => {
  const gazedash = window.gazedash;
  const { getProps, setProps, changeQuery } = gazedash;
  const SLOW_SLIDER_DEBOUNCE_MS = 350;

  let specs = null; // the "controls" store's data, by control name
  let lastValues = new Map(); // as JSON, by control name and prop

  function getSpecs() {
    const currentSpecs = getProps("controls")?.data ?? {};
    if (currentSpecs !== specs) [specs, lastValues] = [currentSpecs, new Map()];
    return specs;
  }

  // Records `value`, and returns whether it differs from the prop's previous value.
  function recordValue(name, prop, value) {
    const key = `${name}.${prop}`;
    const previous = lastValues.get(key) ?? JSON.stringify(specs[name].value);
    lastValues.set(key, JSON.stringify(value ?? null));
    return lastValues.get(key) !== previous;
  }

  // Joins "item=a" and "item=b" into "item=a,b".
  function joinClauses(options) {
    const optionsByColumn = Map.groupBy(options, (option) => option.slice(0, option.indexOf("=") + 1));
    return [...optionsByColumn].map(
      ([prefix, group]) => prefix + group.map((option) => option.slice(prefix.length)).join(","),
    );
  }

  function toQueryValue({ kind }, value) {
    return kind === "FilterPicker" ? joinClauses(value ?? []) : value;
  }

  function setControl(name, value) {
    const spec = getSpecs()[name];
    if (!spec) return;
    const props = spec.kind === "Slider" ? { value, drag_value: value } : { value };
    for (const prop of Object.keys(props)) recordValue(name, prop, value);
    if (spec.kind === "Switch") props["aria-checked"] = value;
    // A dropdown drops a value that is not among its options, and this one holds only some.
    if (spec.id.widget === "search") props.options = [value ?? []].flat().map((id) => ({ value: id, label: id }));
    setProps(spec.id, props);
  }

  // Returns `changes`, with undefined for each control that they reset.
  function addResets(changes) {
    const changedQuery = changeQuery(gazedash.query, changes);
    const isChanged = (name) => `${changedQuery.getAll(name)}` !== `${gazedash.query.getAll(name)}`;
    const names = Object.entries(gazedash.page.resetRules)
      .filter(([name, triggers]) => !(name in changes) && gazedash.query.has(name) && triggers.some(isChanged))
      .map(([name]) => name);
    return { ...changes, ...Object.fromEntries(names.map((name) => [name, undefined])) };
  }

  function applyChanges(changes, delayMs = 0) {
    const allChanges = addResets(changes);
    const query = changeQuery(gazedash.query, allChanges);
    if (`${query}` === `${gazedash.query}`) return;
    gazedash.query = query;
    for (const [name, value] of Object.entries(allChanges)) {
      if (value === undefined) setControl(name, getSpecs()[name]?.default);
    }
    gazedash.updateCards(delayMs);
    gazedash.scheduleUrlUpdate();
  }

  function readControls() {
    if (!gazedash.page?.panels) return;
    const changes = {};
    let delayMs = 0;
    for (const [name, spec] of Object.entries(getSpecs())) {
      const props = getProps(spec.id);
      for (const prop of spec.kind === "Slider" ? ["value", "drag_value"] : ["value"]) {
        if (!recordValue(name, prop, props[prop])) continue;
        let value = props[prop];
        if (value?.length > spec.maxCount) setControl(name, (value = value.slice(0, spec.maxCount)));
        changes[name] = toQueryValue(spec, value);
        if (spec.live === false) delayMs = SLOW_SLIDER_DEBOUNCE_MS;
      }
    }
    applyChanges(changes, delayMs);
  }

  function toggleSwitch() {
    const id = gazedash.getTriggeredId();
    if (!id || !gazedash.page?.panels) return;
    const value = `${getProps(id).value !== "true"}`;
    setControl(id.control, value);
    applyChanges({ [id.control]: value });
  }

  // `click` is the panel's `Click`, and `values` has one entry for each name in its `sets`.
  function followClick(click, values) {
    const changes = Object.fromEntries(click.sets.map((name, index) => [name, values[index]]));
    if (click.page && click.page !== gazedash.page.slug) {
      gazedash.navigate(`/${click.page}?${changeQuery(gazedash.query, addResets(changes))}`);
    } else {
      for (const [name, value] of Object.entries(changes)) {
        const kind = getSpecs()[name]?.kind;
        setControl(name, kind === "Slider" ? Number(value) : kind === "MultiPicker" ? [value] : value);
      }
      applyChanges(changes);
    }
    gazedash.revealCard(click.page ?? gazedash.page.slug, click.panel);
  }

  // dcc.Slider has no property that names its thumb for a screen reader.
  document.addEventListener("focusin", ({ target }) => {
    if (target.role === "slider") target.ariaLabel = target.closest("[role=group]")?.ariaLabel;
  });

  // Dash runs the callback only after the next paint, which would leave figures a frame behind a control.
  for (const type of ["keydown", "pointermove"]) {
    document.addEventListener(type, (event) => {
      if ((event.key || event.buttons) && event.target.closest?.(".field.Slider")) readControls();
    });
  }
  document.addEventListener("click", ({ target }) => target.closest?.(".dash-dropdown-option") && readControls());

  Object.assign(gazedash, { readControls, followClick });
  Object.assign(window.dash_clientside.gazedash, { readControls, toggleSwitch });
})();
