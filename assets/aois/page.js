// The AOI editor's page: its controls, and the summary of the draft.
(() => {
  const gazedash = window.gazedash;
  const { createElement, createButton, formatCount, formatPercent } = gazedash;
  const TOOLS = {
    move: { label: "Move", hint: "Drag an AOI to move it, or one of its corners to reshape it." },
    rectangle: { label: "Rectangle", hint: "Drag from one corner to the opposite one." },
    ellipse: { label: "Ellipse", hint: "Drag across the ellipse." },
    polygon: { label: "Polygon", hint: "Click each corner, then the first again. Escape cancels." },
  };
  const IMAGE_HINT =
    "Drag the picture to move it, or a corner to scale it, until the fixations lie on what was looked at.";
  const AOI_COLUMN_NOTE = "The export named each fixation's AOI, and that decides. Only roles matter here.";

  const createDiv = (className, ...children) => createElement("div", { class: className }, ...children);
  const createSection = (title, ...children) =>
    createElement("section", {}, createElement("h2", {}, title), createDiv("field", ...children));

  gazedash.AoiPage = class {
    constructor(editor, root) {
      this.editor = editor;
      root.replaceChildren(createDiv("with-sidebar", this.createSidebar(), this.createMain()));
    }

    createItemPager() {
      const { editor } = this;
      const items = [...editor.savedItems.keys()];
      const openAdjacentItem = (offset) =>
        editor.openItem(items.at((items.indexOf(editor.item) + offset) % items.length));
      this.itemSelect = createElement(
        "select",
        { class: "aoi-input", "aria-label": "Item", onchange: () => editor.openItem(this.itemSelect.value) },
        items.map((item) => createElement("option", { value: item }, item)),
      );
      return createDiv(
        "aoi-pager",
        createButton("‹", () => openAdjacentItem(-1), { "aria-label": "Previous item" }),
        this.itemSelect,
        createButton("›", () => openAdjacentItem(1), { "aria-label": "Next item" }),
      );
    }

    createParticipantSelect() {
      const { editor } = this;
      const onchange = () => editor.openParticipant(this.participantSelect.value || undefined);
      this.participantSelect = createElement(
        "select",
        { class: "aoi-input", "aria-label": "Participant", onchange },
        ["", ...editor.participants].map((value) => createElement("option", { value })),
      );
      return this.participantSelect;
    }

    createSidebar() {
      const { editor } = this;
      this.toolButtons = Object.entries(TOOLS).map(([value, { label }]) =>
        createButton(label, () => editor.selectTool(value), { value }),
      );
      this.toolHint = createElement("p", { class: "help" });
      this.drawSection = createSection("Draw", createDiv("aoi-buttons", this.toolButtons), this.toolHint);
      const outlineButton = createButton("Draw my own AOIs instead…", () => gazedash.switchToOutlines(editor));
      this.outlineSection = createSection("Draw", createDiv("aoi-buttons wide", outlineButton));
      this.copyButton = createButton("Copy to other items…", () => gazedash.showCopyDialog(editor));
      const keyButton = createButton("Targets from an answer key…", () => gazedash.showAnswerKeyDialog(editor));
      this.undoButton = createButton("Undo", () => editor.undoChange());
      const saveButton = createButton("Save", () => gazedash.saveDraft(editor), { class: "button primary" });
      this.unsavedStatus = createElement("p", { class: "help", id: "aoi-unsaved", role: "status" });
      this.message = createElement("div", { class: "status", id: "aoi-message", role: "status" });
      return createElement(
        "aside",
        { class: "sidebar", "aria-label": "Controls" },
        createSection("Item", this.createItemPager(), this.createParticipantSelect()),
        this.drawSection,
        this.outlineSection,
        createSection("Many items", createDiv("aoi-buttons wide", this.copyButton, keyButton)),
        createSection(
          "Changes",
          createDiv("aoi-buttons", this.undoButton, saveButton),
          this.unsavedStatus,
          this.message,
        ),
      );
    }

    createMain() {
      const { editor } = this;
      const createAddButton = (shape) =>
        createButton(`+ ${shape}`, () => editor.addCenteredArea(shape), {
          class: "tool",
          "aria-label": `Add ${shape}`,
        });
      this.summary = createElement("p", { class: "lead" });
      this.note = createElement("p", { class: "note" });
      this.unavailableMessage = createElement("p", { class: "message", hidden: "" });
      this.caption = createElement("p", { class: "caption" });
      this.imageControls = new gazedash.ImageControls(editor);
      this.figure = createElement(
        "div",
        { hidden: "" },
        this.imageControls.element,
        editor.canvas.element,
        this.caption,
      );
      this.addButtons = createDiv("tools", ["rectangle", "ellipse", "polygon"].map(createAddButton));
      this.emptyMessage = gazedash.createMessage(
        "None yet. Drag on the screen to draw one, or add one and type its edges.",
      );
      const listHead = createDiv("card-head", createElement("h2", {}, "AOIs"), this.addButtons);
      const cards = [
        createElement("section", { class: "card answer", id: "aoi-answer" }, this.summary, this.note),
        createElement("section", { class: "card span-8" }, this.unavailableMessage, this.figure),
        createElement("section", { class: "card span-4" }, listHead, editor.list.element, this.emptyMessage),
      ];
      const heading = createElement("h1", {}, "Which parts of the screen matter?");
      return createElement("main", { id: "content", tabindex: -1 }, heading, createDiv("panels", cards));
    }

    showCanvas(canvas, { points, fixationCount }) {
      this.unavailableMessage.textContent = canvas.unavailable ?? "";
      this.unavailableMessage.hidden = Boolean(canvas.box);
      this.figure.hidden = !canvas.box;
      this.caption.textContent = [
        "Dots are fixations, in their role's colour, and black outside every AOI.",
        points.length < fixationCount && `${points.length.toLocaleString("en")} are drawn; shares count all.`,
        !this.editor.hasAoiColumn && "Where AOIs overlap, the smallest wins.",
      ]
        .filter(Boolean)
        .join(" ");
      if (canvas.box) this.editor.canvas.showItem(canvas, points);
    }

    render() {
      this.renderControls();
      this.renderSummary();
    }

    renderControls() {
      const { editor } = this;
      const changedItems = new Set([...editor.changedItems, ...editor.movedItems]);
      for (const option of this.itemSelect.options) {
        const text = option.value + (changedItems.has(option.value) ? " (edited)" : "");
        if (option.textContent !== text) option.textContent = text;
      }
      this.itemSelect.value = editor.item;
      const owners = new Set(editor.layouts.get(editor.item).map((area) => area.participant));
      for (const option of this.participantSelect.options) {
        const text = `For ${option.value || "everyone"}${owners.has(option.value) ? " (has own AOIs)" : ""}`;
        if (option.textContent !== text) option.textContent = text;
      }
      this.participantSelect.value = editor.participant ?? "";
      this.imageControls.render();
      this.outlineSection.hidden = !(editor.hasAoiColumn && editor.hasPositions);
      for (const button of this.toolButtons) button.ariaPressed = button.value === editor.tool;
      this.toolHint.textContent = TOOLS[editor.tool]?.hint ?? IMAGE_HINT;
      this.drawSection.hidden = this.addButtons.hidden = editor.hasAoiColumn;
      this.emptyMessage.hidden = editor.hasAoiColumn || editor.areas.length > 0;
      this.copyButton.disabled = !editor.areas.length || editor.participant !== undefined;
      this.undoButton.disabled = !editor.history.length;
      this.unsavedStatus.textContent = changedItems.size
        ? `Unsaved changes in ${formatCount(changedItems.size, "item")}.`
        : "No unsaved changes.";
      this.unsavedStatus.classList.toggle("unsaved", changedItems.size > 0);
    }

    renderSummary() {
      const { item, hits, layouts, participant, hasAoiColumn } = this.editor;
      const { hitCount, fixationCount } = hits.get(item);
      const sumOverItems = (name) => [...hits.values()].reduce((sum, counts) => sum + counts[name], 0);
      this.summary.textContent =
        `AOIs hold ${formatPercent(hitCount, fixationCount)} of the ${formatCount(fixationCount, "fixation")} on ${item}, ` +
        `and ${formatPercent(sumOverItems("hitCount"), sumOverItems("fixationCount"))} over all items.`;
      const countOwners = (areas) => new Set(areas.flatMap((area) => area.participant ?? [])).size;
      const sharedLayouts = [...layouts.values()].filter((areas) => !countOwners(areas));
      const hasRole = (areas, role) => areas.some((area) => area.role === role);
      const emptyCount = sharedLayouts.filter((areas) => !areas.length).length;
      const noTargetCount = sharedLayouts.filter(
        (areas) => hasRole(areas, "distractor") && !hasRole(areas, "target"),
      ).length;
      const overrideCount = countOwners(layouts.get(item));
      this.note.textContent = [
        hasAoiColumn && AOI_COLUMN_NOTE,
        emptyCount ? `No AOIs yet in ${formatCount(emptyCount, "item")}.` : "Every item has AOIs.",
        noTargetCount && `Distractors but no target in ${formatCount(noTargetCount, "item")}.`,
        overrideCount && `This item has separate rows for ${formatCount(overrideCount, "participant")}.`,
        participant !== undefined && `Dots, shares and changes below are for ${participant} only.`,
      ]
        .filter(Boolean)
        .join(" ");
    }
  };
})();
