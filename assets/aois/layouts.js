// Pure functions on an item's layout: its shared areas, followed by those of single participants.
(() => {
  const OUTLINE_FIELDS = ["shape", "box", "points", "start_ms", "end_ms"];
  const AREA_FIELDS = ["name", "role", "former", "participant", ...OUTLINE_FIELDS];

  const areEqualIn = (fields, a, b) => a === b || JSON.stringify(a, fields) === JSON.stringify(b, fields);
  const areLayoutsEqual = (a, b) => areEqualIn(AREA_FIELDS, a, b);
  const selectParts = (areas, name) => areas.filter((area) => area.name === name);
  const listNames = (...lists) => [...new Set(lists.flat().map(({ name }) => name))];

  // `participant` is undefined for the shared areas.
  const selectAreas = (layout, participant) => layout.filter((area) => area.participant === participant);

  // A participant's area overrides the shared one of its name, and inherits a missing role or outline.
  function getVisibleAreas(layout, participant) {
    const [shared, own] = [selectAreas(layout), selectAreas(layout, participant)];
    if (participant === undefined) return shared;
    const resolveArea = (area) => {
      const sharedParts = selectParts(shared, area.name);
      const role = area.role ?? sharedParts[0]?.role;
      if (area.shape || !sharedParts.length) return [{ ...area, role }];
      return sharedParts.map((part) => ({ ...part, ...area, role }));
    };
    const overriddenAreas = listNames(shared).flatMap((name) => {
      const ownParts = selectParts(own, name);
      return ownParts.length ? ownParts.flatMap(resolveArea) : selectParts(shared, name);
    });
    return [...overriddenAreas, ...own.filter(({ name }) => !selectParts(shared, name).length)];
  }

  // The inverse of getVisibleAreas. A participant gets areas only for the names that were edited.
  function setVisibleAreas(layout, participant, areas) {
    const otherAreas = layout.filter((area) => area.participant !== participant);
    if (participant === undefined) return [...areas, ...otherAreas];
    const [shared, previous] = [selectAreas(layout), getVisibleAreas(layout, participant)];
    const createOwnParts = (name) => {
      const [parts, sharedParts] = [selectParts(areas, name), selectParts(shared, name)];
      const isUnchanged = areLayoutsEqual(parts, selectParts(previous, name));
      if (isUnchanged) return selectParts(selectAreas(layout, participant), name);
      if (!areEqualIn(OUTLINE_FIELDS, parts, sharedParts)) return parts.map((part) => ({ ...part, participant }));
      const { role, former } = parts[0];
      return role === sharedParts[0].role ? [] : [{ name, role, former, participant }];
    };
    return [...otherAreas, ...listNames(areas).flatMap(createOwnParts)];
  }

  // A three-way merge by AOI and participant. Where both sides changed one, `local` wins.
  function mergeLayouts(base, local, remote) {
    const participants = new Set([undefined, ...[...remote, ...local].map((area) => area.participant)]);
    return [...participants].flatMap((participant) =>
      listNames(remote, local).flatMap((name) => {
        const getParts = (layout) => selectParts(selectAreas(layout, participant), name);
        return getParts(areLayoutsEqual(getParts(base), getParts(local)) ? remote : local);
      }),
    );
  }

  Object.assign(window.gazedash, { areLayoutsEqual, selectAreas, getVisibleAreas, setVisibleAreas, mergeLayouts });
})();
