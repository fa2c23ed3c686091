// The AOI editor's requests that write: saving the draft, and resolving a conflict with another tab.
(() => {
  const gazedash = window.gazedash;
  const { createElement, createButton } = gazedash;

  // An edit made during the request would be lost when the saved layouts are loaded.
  async function runExclusively(editor, action) {
    const focusedElement = document.activeElement;
    editor.showMessage("Saving…");
    editor.root.inert = true;
    try {
      await action();
    } catch (error) {
      editor.showMessage(`Not saved: ${error.message} Your changes are still here.`, "error");
    } finally {
      editor.root.inert = false;
      focusedElement?.focus({ preventScroll: true });
    }
  }

  function showConflict(editor, { conflict, stored }) {
    // Makes `stored` the base of the draft, whose conflicting layouts come from `resolve`.
    const rebaseDraft = (resolve, text) => {
      const entries = stored.map(([item, areas]) => {
        const savedItem = editor.savedItems.get(item);
        editor.savedItems.set(item, { ...savedItem, areas });
        return [item, resolve(savedItem.areas, editor.layouts.get(item), areas)];
      });
      editor.selectedIndex = null;
      editor.setLayouts(entries);
      editor.showMessage(text);
    };
    const mergeText = "Merged. Where both changed one AOI, yours is used. Check them, and save.";
    editor.showMessage(
      `Not saved: the AOIs of ${conflict} were changed elsewhere since you opened them.`,
      "caution",
      createButton("Merge theirs and mine", () => rebaseDraft(gazedash.mergeLayouts, mergeText)),
      createButton("Keep theirs", () => rebaseDraft((_base, _local, remote) => remote, "Theirs are shown now.")),
      createButton("Replace them with mine", () => saveDraft(editor, true)),
    );
  }

  async function saveDraft(editor, overwrite = false) {
    const { changedItems, movedItems } = editor;
    const { invalidRow } = editor.list;
    if (invalidRow)
      return editor.showMessage(`Not saved: first correct the fields of ${invalidRow.ariaLabel}.`, "error");
    if (!changedItems.length && !movedItems.length) return;
    const body = {
      layouts: editor.getLayouts(changedItems),
      originalLayouts: Object.fromEntries(changedItems.map((item) => [item, editor.savedItems.get(item).areas])),
      imagePositions: Object.fromEntries(movedItems.map((item) => [item, editor.imagePositions.get(item)])),
      overwrite,
    };
    await runExclusively(editor, async () => {
      const response = await editor.callRoute("save", body);
      if (response.conflict) return showConflict(editor, response);
      editor.load(response);
      const files = [changedItems.length && "aois.csv", movedItems.length && "stimuli.csv"].filter(Boolean);
      const href = `/study?${new URLSearchParams({ study: editor.study })}`;
      const link = createElement("a", { class: "go", href }, "See the results");
      editor.showMessage(`Saved to ${files.join(" and ")}.`, "good", link);
      editor.refresh(true);
    });
  }

  async function switchToOutlines(editor) {
    if (editor.hasChanges) return editor.showMessage("Save or undo your changes first.", "caution");
    const question =
      "Outlines will decide each fixation's AOI, and the export's own AOI names will no longer be used. " +
      "They stay in fixations.csv, and the Edit page can undo this.";
    if (!confirm(question)) return;
    await runExclusively(editor, async () => {
      editor.load(await editor.callRoute("outlines", {}));
      editor.tool = "rectangle";
      editor.showMessage("Outlines decide now. Draw the AOIs, and save.", "good");
      editor.refresh(true);
    });
  }

  Object.assign(gazedash, { saveDraft, switchToOutlines });
})();
