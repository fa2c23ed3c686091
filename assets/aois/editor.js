// The AOI editor's draft: every item's layout, the undo history, and saving.
(() => {
  const gazedash = window.gazedash;
  const { createElement, createMessage } = gazedash;
  const NO_ROLE_COLOR = "#7b8794"; // the theme's color for "other" is too pale for an outline

  let activeEditor = null;

  async function callRoute(route, query, body) {
    const options = body && { method: "POST", body: body instanceof File ? body : JSON.stringify(body) };
    const response = await fetch(`/aois/${route}?${new URLSearchParams(query)}`, options).catch(() => null);
    if (response?.ok) return response.json();
    if (!response) throw new Error("The server is not answering.");
    throw new Error(response.status === 400 ? await response.text() : `The server refused (${response.status}).`);
  }

  // Layouts are immutable, so the history and pending requests can keep references to them.
  class AoiEditor {
    selectedIndex = null;
    previewCount = 0;
    participant = undefined; // whose areas are edited; undefined for the shared ones

    constructor(root, { study, item }, description) {
      Object.assign(this, { root, study });
      this.load(description);
      this.canvas = new gazedash.AoiCanvas(this);
      this.list = new gazedash.AoiList(this);
      this.page = new gazedash.AoiPage(this, root);
      this.item = this.savedItems.has(item) ? item : description.items[0].name;
      this.tool = this.areas.length ? "move" : "rectangle";
      this.refresh();
    }

    load({ items, participants, hasAoiColumn, hasPositions, answerKey, colors }) {
      Object.assign(this, { participants, hasAoiColumn, hasPositions, answerKey, colors, history: [] });
      this.savedItems = new Map(items.map((item) => [item.name, item]));
      this.layouts = new Map(items.map(({ name, areas }) => [name, areas]));
      this.imagePositions = new Map(items.map(({ name, image }) => [name, image?.position]));
      this.hits = new Map(items.map(({ name, areas, hits }) => [name, { ...hits, layout: areas }]));
    }

    // The areas in view. They are memoized, since the list compares them by identity.
    get areas() {
      const [layout, participant] = [this.layouts.get(this.item), this.participant];
      if (this.view?.layout !== layout || this.view.participant !== participant) {
        this.view = { layout, participant, areas: gazedash.getVisibleAreas(layout, participant) };
      }
      return this.view.areas;
    }

    get visibleHits() {
      return (this.participant !== undefined && this.participantHits) || this.hits.get(this.item);
    }

    get changedItems() {
      const isChanged = (item) => !gazedash.areLayoutsEqual(this.layouts.get(item), this.savedItems.get(item).areas);
      return [...this.layouts.keys()].filter(isChanged);
    }

    get movedItems() {
      const isMoved = (item) => `${this.imagePositions.get(item)}` !== `${this.savedItems.get(item).image?.position}`;
      return [...this.imagePositions.keys()].filter(isMoved);
    }

    get hasChanges() {
      return this.changedItems.length + this.movedItems.length > 0;
    }

    getSharedAreas = (item) => gazedash.selectAreas(this.layouts.get(item));
    // In a participant's view, a shared AOI can be overridden but neither renamed nor deleted.
    isInherited = ({ name }) =>
      this.participant !== undefined && this.getSharedAreas(this.item).some((area) => area.name === name);
    callRoute = (route, body) => callRoute(route, { study: this.study, item: this.item }, body);
    getColor = ({ role }) => (role && role !== "other" ? this.colors[role] : NO_ROLE_COLOR);
    getLayouts = (items) => Object.fromEntries(items.map((item) => [item, this.layouts.get(item)]));

    showMessage(text, tone = "", ...actions) {
      this.page.message.replaceChildren(...(text ? [createMessage(text, tone), ...actions] : []));
    }

    render(rebuildList = false) {
      this.page.render();
      this.canvas.render();
      this.list.render(rebuildList);
    }

    // Renders the draft at once, and its hits when the server has counted them.
    async refresh(rebuildList = false) {
      this.render(rebuildList);
      const staleItems = [...this.layouts.keys()].filter(
        (item) => this.hits.get(item).layout !== this.layouts.get(item),
      );
      const [previewId, layouts] = [++this.previewCount, this.getLayouts([this.item, ...staleItems])];
      this.root.ariaBusy = true;
      const preview = await this.callRoute("preview", { layouts, participant: this.participant }).catch((error) =>
        this.showMessage(error.message, "error"),
      );
      if (previewId !== this.previewCount) return;
      this.root.ariaBusy = false;
      if (!preview) return;
      for (const [item, hits] of preview.hits) this.hits.set(item, { ...hits, layout: layouts[item] });
      this.participantHits = preview.participantHits;
      this.page.showCanvas(preview.canvas, this.visibleHits);
      this.render();
    }

    openItem(item) {
      Object.assign(this, { item, selectedIndex: null });
      if (this.tool === "image" && !this.imagePositions.get(item)) this.tool = "move";
      gazedash.query.set("item", item);
      gazedash.replaceUrl();
      this.canvas.cancelGesture();
      this.refresh(true);
    }

    openParticipant(participant) {
      this.participant = participant;
      this.openItem(this.item);
    }

    selectTool(tool) {
      this.tool = tool;
      this.canvas.cancelGesture();
      this.render();
    }

    selectArea(index) {
      this.selectedIndex = index;
      this.render();
      this.list.scrollToRow(index);
    }

    pushHistory() {
      const { layouts, imagePositions, item, participant } = this;
      this.history.push({ layouts, imagePositions, item, participant });
    }

    // `position` is left, top and width.
    setImagePosition(items, position) {
      this.pushHistory();
      this.imagePositions = new Map([...this.imagePositions, ...items.map((item) => [item, position])]);
      this.showMessage("");
      this.render();
    }

    setVisibleAreas(areas, layout = this.layouts.get(this.item)) {
      this.setLayouts([[this.item, gazedash.setVisibleAreas(layout, this.participant, areas)]]);
    }

    // `entries` are pairs of an item and its new shared areas.
    setSharedAreas(entries) {
      const createLayout = (item, areas) => gazedash.setVisibleAreas(this.layouts.get(item), undefined, areas);
      this.setLayouts(entries.map(([item, areas]) => [item, createLayout(item, areas)]));
    }

    // `entries` are pairs of an item and its new layout.
    setLayouts(entries) {
      if (!entries.length) return;
      this.pushHistory();
      this.layouts = new Map([...this.layouts, ...entries]);
      this.showMessage("");
      this.refresh();
    }

    addArea(outline) {
      let number = this.areas.length + 1;
      while (this.areas.some(({ name }) => name === `area ${number}`)) number += 1;
      this.setVisibleAreas([...this.areas, { ...outline, name: `area ${number}` }]);
      this.selectArea(this.areas.length - 1);
    }

    addCenteredArea(shape) {
      const [left, top, right, bottom] = this.canvas.box ?? [0, 0, 1000, 1000];
      const toPoint = (x, y) =>
        [left + x * (right - left), top + y * (bottom - top)].map((value) => Number(value.toPrecision(3)));
      const points = [toPoint(0.5, 0.4), toPoint(0.6, 0.6), toPoint(0.4, 0.6)];
      this.addArea(
        shape === "polygon" ? { shape, points } : { shape, box: [...toPoint(0.4, 0.4), ...toPoint(0.6, 0.6)] },
      );
      this.list.element.lastChild.elements.name.focus();
      document.activeElement.select();
    }

    // The parts of an AOI share one role. A part that is renamed into an AOI takes that AOI's role.
    replaceArea(index, area) {
      const joinedArea = area.name !== this.areas[index].name && this.areas.find(({ name }) => name === area.name);
      const role = joinedArea?.role ?? area.role;
      const areas = this.areas.with(index, area).map((part) => (part.name === area.name ? { ...part, role } : part));
      // Participants' areas follow a shared AOI that is renamed as a whole.
      const oldName = this.areas[index].name;
      const isRenamed = this.participant === undefined && !areas.some(({ name }) => name === oldName);
      const rename = (part) => (isRenamed && part.name === oldName ? { ...part, name: area.name } : part);
      this.setVisibleAreas(areas, this.layouts.get(this.item).map(rename));
    }

    // Removing a participant's override restores the shared AOI.
    removeArea(index) {
      const area = this.areas[index];
      const isInherited = this.isInherited(area);
      if (isInherited && area.participant === undefined) return;
      this.selectedIndex = null;
      this.setVisibleAreas(this.areas.filter((part) => (isInherited ? part.name !== area.name : part !== area)));
      this.canvas.element.focus({ preventScroll: true });
    }

    undoChange() {
      const previous = this.history.pop();
      if (!previous) return;
      Object.assign(this, previous);
      this.showMessage("");
      this.openItem(previous.item);
    }
  }

  const isEditorOpen = () => activeEditor?.root.isConnected;
  const hasUnsavedChanges = () => isEditorOpen() && activeEditor.hasChanges;
  addEventListener("beforeunload", (event) => hasUnsavedChanges() && event.preventDefault());
  document.addEventListener("gazedash:leave", (event) => {
    if (hasUnsavedChanges() && !confirm("Leave, and lose your unsaved changes to the AOIs?")) event.preventDefault();
  });
  document.addEventListener("keydown", (event) => {
    const isTyping = event.target.closest?.("input, textarea, dialog");
    if (!isEditorOpen() || activeEditor.root.inert || isTyping || event.shiftKey) return;
    if ((event.ctrlKey || event.metaKey) && event.key === "z") activeEditor.undoChange();
  });

  async function loadEditor(parameters) {
    const root = document.getElementById("aoi-editor");
    if (!root || activeEditor?.root === root) return;
    root.ariaBusy = true;
    try {
      const description = await callRoute("open", { study: parameters.study });
      if (root.isConnected) activeEditor = new AoiEditor(root, parameters, description);
    } catch (error) {
      root.replaceChildren(createElement("main", { class: "narrow" }, createMessage(error.message, "error")));
      root.ariaBusy = false;
    }
  }

  const openEditor = (parameters) => void loadEditor(parameters);
  window.dash_clientside = { ...window.dash_clientside, aois: { openEditor } };
})();
