// The AOI editor's dialogs that change many items at once: copying a layout, and setting targets.
(() => {
  const gazedash = window.gazedash;
  const { createElement, createButton, createMessage, showDialog, formatCount } = gazedash;

  function copyLayout(source, destination, { keepTarget, rolesOnly }) {
    const findByName = (areas, { name }) => areas.find((area) => area.name === name);
    const areas = rolesOnly
      ? destination.map((area) => ({ ...area, role: (findByName(source, area) ?? area).role }))
      : source.map((area) => ({ ...area, former: findByName(destination, area)?.former }));
    const wasTarget = (area) => findByName(destination, area)?.role === "target";
    if (!keepTarget || !areas.some(wasTarget)) return areas;
    const getRole = (area) => (wasTarget(area) ? "target" : area.role === "target" ? "distractor" : area.role);
    return areas.map((area) => ({ ...area, role: getRole(area) }));
  }

  function createItemChoice(editor, { name, block }) {
    const areaCount = editor.getSharedAreas(name).length;
    const checkbox = createElement("input", { type: "checkbox", checked: (editor.hasAoiColumn || !areaCount) && "" });
    const details = [block, areaCount && formatCount(areaCount, "AOI")].filter(Boolean).join(", ");
    return {
      name,
      checkbox,
      label: createElement("label", {}, checkbox, name, " ", createElement("small", {}, details)),
    };
  }

  function showCopyDialog(editor) {
    const { areas: source, hasAoiColumn } = editor;
    const otherItems = [...editor.savedItems.values()].filter(({ name }) => name !== editor.item);
    const choices = otherItems.map((item) => createItemChoice(editor, item));
    const keepTarget = createElement("input", { type: "checkbox", checked: "" });
    const getSelectedChoices = () => choices.filter(({ checkbox, label }) => checkbox.checked && !label.hidden);

    function updateCopyButton() {
      copyButton.textContent = `Copy to ${formatCount(getSelectedChoices().length, "item")}`;
      copyButton.disabled = !getSelectedChoices().length;
    }
    function setAllChecked(isChecked) {
      for (const { checkbox } of choices) checkbox.checked = isChecked;
      updateCopyButton();
    }
    function filterChoices({ target }) {
      for (const { label } of choices)
        label.hidden = !label.textContent.toLowerCase().includes(target.value.toLowerCase());
      updateCopyButton();
    }
    function copyToSelectedItems() {
      const options = { keepTarget: keepTarget.checked, rolesOnly: hasAoiColumn };
      const entries = getSelectedChoices().map(({ name }) => [
        name,
        copyLayout(source, editor.getSharedAreas(name), options),
      ]);
      const targetName = source.find((area) => area.role === "target")?.name;
      const isSameTarget = ({ name, role }) => name === targetName && role === "target";
      const sameTargetCount = entries.filter(([, areas]) => areas.some(isSameTarget)).length;
      const warning = ` The target is ${targetName} in ${sameTargetCount} of them; an answer key can set each item's own.`;
      editor.setSharedAreas(entries);
      editor.showMessage(`Copied to ${formatCount(entries.length, "item")}.${sameTargetCount ? warning : ""}`);
      dialog.close();
    }

    const copyButton = createButton("", copyToSelectedItems, { class: "button primary" });
    const filter = {
      type: "search",
      class: "aoi-input",
      placeholder: "Only items or blocks with…",
      "aria-label": "Filter items",
    };
    const dialog = showDialog(
      `Copy the ${hasAoiColumn ? "roles" : "layout"} of ${editor.item}`,
      createElement(
        "p",
        {},
        hasAoiColumn ? "AOIs of the same name take these roles." : "It replaces the AOIs of the items that you tick.",
      ),
      createElement(
        "div",
        { class: "row" },
        createElement("input", { ...filter, oninput: filterChoices }),
        createButton("All", () => setAllChecked(true)),
        createButton("None", () => setAllChecked(false)),
      ),
      createElement(
        "div",
        { class: "aoi-items", onchange: updateCopyButton },
        choices.map(({ label }) => label),
      ),
      createElement("label", { class: "choice" }, keepTarget, "An item that has a target keeps it"),
      copyButton,
    );
    updateCopyButton();
  }

  function showAnswerKeyDialog(editor) {
    const textAttributes = { class: "aoi-input", rows: 11, "aria-label": "Answer key", spellcheck: "false" };
    const textArea = createElement("textarea", textAttributes, editor.answerKey);
    const fileInput = createElement("input", { type: "file", "aria-label": "Answer key file" });
    const status = createElement("div", { class: "status", role: "status" });
    const showError = (error) => status.replaceChildren(createMessage(error.message, "error"));

    async function loadFile() {
      if (fileInput.files[0]) textArea.value = await editor.callRoute("key", fileInput.files[0]);
      status.replaceChildren();
    }
    async function assignTargets(acceptSuggestions) {
      const sharedAreas = [...editor.layouts.keys()].map((item) => [item, editor.getSharedAreas(item)]);
      const body = { key: textArea.value, acceptSuggestions, layouts: Object.fromEntries(sharedAreas) };
      const { layouts, problems, suggestions, note } = await editor.callRoute("targets", body);
      const entries = Object.entries(layouts);
      const summary = [`Set the target of ${formatCount(entries.length, "item")}.`, ...problems, note].join(" ");
      editor.setSharedAreas(entries);
      editor.showMessage(summary, problems.length || note ? "caution" : "");
      if (!problems.length) return dialog.close();
      status.replaceChildren(createMessage(summary, "caution"));
      if (suggestions) status.append(createButton(`Accept ${suggestions}`, () => assignTargets(true).catch(showError)));
    }

    fileInput.onchange = () => loadFile().catch(showError);
    const origin = editor.answerKey.trim().includes("\n")
      ? " These answers are the responses that trials.csv marks correct."
      : "";
    const dialog = showDialog(
      "Set targets from an answer key",
      createElement(
        "p",
        {},
        `Under the header, one line per item: its name, and the name of the AOI that answers it.${origin}`,
      ),
      textArea,
      createElement("label", { class: "choice" }, "Or read a CSV, Excel or SPSS file:", fileInput),
      createButton("Set targets", () => assignTargets(false).catch(showError), { class: "button primary" }),
      status,
    );
  }

  Object.assign(gazedash, { showCopyDialog, showAnswerKeyDialog });
})();
