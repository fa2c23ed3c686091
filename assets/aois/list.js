// The AOI editor's list: each area's name, role, share of fixations and coordinates.
(() => {
  const gazedash = window.gazedash;
  const { createElement, createButton, formatPercent } = gazedash;
  const EDGES = ["left", "top", "right", "bottom"];
  const TIME_LABELS = { start_ms: "from (ms)", end_ms: "until (ms)" };
  const MAX_COORDINATE = 1e6;

  // Returns the `area` that the row's fields describe, or an `error` message.
  function parseFields(fields, previousArea) {
    const name = fields.name.value.trim().normalize();
    if (!name) return { error: "An AOI needs a name." };
    const area = { ...previousArea, name, role: fields.role.value || undefined };
    if (!fields.left && !fields.points) return { area };
    for (const limit of Object.keys(TIME_LABELS)) {
      area[limit] = fields[limit].value === "" ? undefined : Number(fields[limit].value);
    }
    if (area.start_ms < 0 || area.end_ms <= (area.start_ms ?? 0)) {
      return { error: "Times count from the stimulus onset, and until must be more than from." };
    }
    const cells = area.points ? fields.points.value.trim().split(/[\s,;]+/) : EDGES.map((edge) => fields[edge].value);
    const numbers = cells.map((cell) => (cell === "" ? NaN : Number(cell)));
    if (area.box) area.box = numbers;
    else area.points = numbers.flatMap((x, index) => (index % 2 ? [] : [[x, numbers[index + 1]]]));
    const areNumbersValid = numbers.length % 2 === 0 && numbers.every((number) => Math.abs(number) <= MAX_COORDINATE);
    if (areNumbersValid && gazedash.AoiCanvas.hasPositiveArea(area)) return { area };
    const error = area.box
      ? "Give four numbers, with right more than left and bottom more than top."
      : "Give three or more corners that enclose an area, as: 0,0 90,0 0,50";
    return { error };
  }

  function createOutlineFields({ points }) {
    const createField = (label, attributes) => createElement("label", {}, label, createElement("input", attributes));
    const createNumberField = (label, name) => createField(label, { name, type: "number", step: "any" });
    const timeFields = Object.entries(TIME_LABELS).map(([name, label]) => createNumberField(label, name));
    if (points) return [createField("corners", { name: "points" }), ...timeFields];
    return [...EDGES.map((name) => createNumberField(name, name)), ...timeFields];
  }

  function createRow(editor, index) {
    const area = editor.areas[index];
    const isEditable = !editor.hasAoiColumn;
    const roleOptions = Object.keys(editor.colors).map((role) => createElement("option", {}, role));
    const noRoleOption = createElement("option", { value: "" }, "no role");
    const errorLine = createElement("p", { class: "problem", role: "alert" });
    const onchange = () => {
      const result = parseFields(row.elements, editor.areas[index]);
      errorLine.textContent = result.error ?? "";
      if (result.area) editor.replaceArea(index, result.area);
    };
    const nameAttributes = { "aria-label": "Name", maxlength: 1000, autocomplete: "off" };
    const row = createElement(
      "fieldset",
      { class: "aoi", onchange },
      createElement("input", { name: "name", ...nameAttributes }),
      createElement("select", { name: "role", "aria-label": "Role" }, noRoleOption, roleOptions),
      createElement("span", { class: "share", title: "Share of this item's fixations" }),
      isEditable && createButton("✕", () => editor.removeArea(index), { class: "tool", "aria-label": "Delete" }),
      isEditable && area.shape && createElement("div", { class: "outline" }, createOutlineFields(area)),
      createElement("p", { class: "help" }),
      errorLine,
    );
    row.addEventListener("focusin", () => editor.selectArea(index));
    return row;
  }

  function describePart(area, areas) {
    const partCount = areas.filter(({ name }) => name === area.name).length;
    return [
      partCount > 1 && `One of ${partCount} parts with this name; the share is of all.`,
      area.participant !== undefined && `For ${area.participant} only.`,
    ]
      .filter(Boolean)
      .join(" ");
  }

  function fillFields(row, area) {
    const edges = Object.fromEntries(EDGES.map((edge, index) => [edge, area.box?.[index]]));
    const values = { ...area, ...edges, points: area.points?.join(" ") };
    for (const field of row.querySelectorAll("[name]")) {
      const text = String(values[field.name] ?? "");
      if (field.value !== text) field.value = text;
    }
    row.querySelector(".problem").textContent = "";
  }

  gazedash.AoiList = class {
    areasByRow = new WeakMap();

    constructor(editor) {
      this.editor = editor;
      this.element = createElement("div", { class: "aoi-list" });
    }

    // The first row whose fields were not applied because they are invalid.
    get invalidRow() {
      return this.element.querySelector(".problem:not(:empty)")?.parentElement;
    }

    // Rows are reused where possible, so that typing and the focus are not disturbed.
    render(rebuild) {
      const { editor, element } = this;
      const structure = JSON.stringify([editor.item, editor.areas.map((area) => area.shape)]);
      if (rebuild || structure !== this.structure) {
        element.replaceChildren(...editor.areas.map((_, index) => createRow(editor, index)));
      }
      this.structure = structure;
      const { fixationCount, countsByAoi } = editor.visibleHits;
      const counts = new Map(countsByAoi);
      for (const [index, area] of editor.areas.entries()) {
        const row = element.children[index];
        const [isInherited, deleteButton] = [editor.isInherited(area), row.querySelector("button")];
        row.ariaLabel = area.name;
        row.elements.name.readOnly = editor.hasAoiColumn || isInherited;
        if (deleteButton) deleteButton.disabled = isInherited && area.participant === undefined;
        row.style.setProperty("--role", editor.getColor(area));
        row.classList.toggle("selected", index === editor.selectedIndex);
        row.querySelector(".share").textContent = formatPercent(counts.get(area.name) ?? 0, fixationCount);
        row.querySelector(".help").textContent = describePart(area, editor.areas);
        if (this.areasByRow.get(row) !== area) fillFields(row, area);
        this.areasByRow.set(row, area);
      }
    }

    scrollToRow(index) {
      const row = this.element.children[index];
      if (!row) return;
      const { scrollTop, clientHeight } = this.element;
      this.element.scrollTop = Math.max(
        Math.min(scrollTop, row.offsetTop),
        row.offsetTop + row.offsetHeight - clientHeight,
      );
    }
  };
})();
