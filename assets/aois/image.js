// The AOI editor's controls for the position of an item's stimulus image. Its height follows its width.
(() => {
  const gazedash = window.gazedash;
  const { createElement, createButton, formatCount } = gazedash;
  const FIELDS = ["left", "top", "width"];

  gazedash.ImageControls = class {
    constructor(editor) {
      this.editor = editor;
      const createField = (name) =>
        createElement("label", {}, name, createElement("input", { name, type: "number", step: "any" }));
      const toggleTool = () => editor.selectTool(editor.tool === "image" ? "move" : "image");
      this.toolButton = createButton("Move the picture", toggleTool);
      this.copyButton = createButton("Use for all of this size", () => this.copyPosition());
      this.element = createElement(
        "fieldset",
        { class: "aoi-image", "aria-label": "Picture's position", onchange: () => this.applyFields() },
        this.toolButton,
        FIELDS.map(createField),
        this.copyButton,
      );
    }

    get similarItems() {
      const { savedItems, item } = this.editor;
      const getSize = (name) => String(savedItems.get(name).image?.size);
      return [...savedItems.keys()].filter((name) => name !== item && getSize(name) === getSize(item));
    }

    applyFields() {
      const position = FIELDS.map((name) => this.element.elements[name].valueAsNumber);
      if (position.every(Number.isFinite) && position[2] > 0) {
        this.editor.setImagePosition([this.editor.item], position);
      } else {
        this.editor.showMessage("The picture needs a left, a top, and a width above 0.", "error");
        this.render(true);
      }
    }

    copyPosition() {
      const { editor, similarItems } = this;
      editor.setImagePosition(similarItems, editor.imagePositions.get(editor.item));
      editor.showMessage(`Positioned ${formatCount(similarItems.length, "more picture")} in the same way.`);
    }

    // Fields are written only when the position changes, so that typing is not disturbed.
    render(force = false) {
      const { editor, element } = this;
      const position = editor.imagePositions.get(editor.item);
      element.hidden = !position;
      if (!position) return;
      this.toolButton.ariaPressed = editor.tool === "image";
      this.copyButton.hidden = !this.similarItems.length;
      if (!force && position === this.position) return;
      this.position = position;
      for (const [index, name] of FIELDS.entries()) element.elements[name].value = position[index];
    }
  };
})();
