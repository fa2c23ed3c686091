// DOM helpers for the dashboard and the report. Text enters the page only as text, never as markup.
(() => {
  const gazedash = (window.gazedash ??= {});
  const REVOKE_URL_AFTER_MS = 60_000;

  function createElement(tag, attributes = {}, ...children) {
    const element = document.createElement(tag);
    for (const [name, value] of Object.entries(attributes)) {
      if (name.startsWith("on")) element[name] = value;
      else if (value !== null && value !== undefined && value !== false) element.setAttribute(name, value);
    }
    element.append(...children.flat().filter((child) => child || child === 0));
    return element;
  }

  function createButton(label, onclick, attributes = {}) {
    return createElement("button", { class: "button", onclick, ...attributes }, label);
  }

  function createMessage(text, tone = "") {
    return createElement("p", { class: `message ${tone}`, role: tone === "error" && "alert" }, text);
  }

  function saveBlob(blob, fileName) {
    const href = URL.createObjectURL(blob);
    createElement("a", { href, download: fileName.replace(/[^\p{L}\p{N}.-]+/gu, "_") }).click();
    setTimeout(() => URL.revokeObjectURL(href), REVOKE_URL_AFTER_MS);
  }

  function showDialog(title, ...children) {
    const closeButton = createButton("Close", () => dialog.close());
    const dialog = createElement(
      "dialog",
      { "aria-label": title, onclose: () => dialog.remove() },
      createElement("div", { class: "card-head" }, createElement("h2", {}, title), closeButton),
      ...children,
    );
    document.body.append(dialog);
    dialog.showModal();
    return dialog;
  }

  function createCopyableBlock(heading, text, tag = "pre") {
    const block = createElement(tag, { class: "copyable" }, text);
    const copyText = async ({ target }) => {
      getSelection().selectAllChildren(block);
      if (!navigator.clipboard) return; // absent over plain HTTP, where the selection must do
      await navigator.clipboard.writeText(text);
      target.textContent = "Copied";
    };
    const button = createButton("Copy", copyText, { class: "tool" });
    const head = createElement("div", { class: "card-head" }, createElement("h3", {}, heading), button);
    return createElement("section", {}, head, block);
  }

  // One tooltip explains whichever term is hovered or focused.
  let tooltip;
  function updateTooltip({ target, type }) {
    const term = type.endsWith("out") ? null : target.closest?.("[data-meaning]");
    tooltip?.remove();
    if (!term) return;
    tooltip = createElement("div", { class: "tip", role: "tooltip" }, term.dataset.meaning);
    document.body.append(tooltip);
    const { left, bottom } = term.getBoundingClientRect();
    tooltip.style.left = `${Math.min(left, innerWidth - tooltip.offsetWidth - 24)}px`;
    tooltip.style.top = `${bottom + 6}px`;
  }
  for (const type of ["mouseover", "mouseout", "focusin", "focusout"]) {
    document.addEventListener(type, updateTooltip);
  }

  Object.assign(gazedash, { createElement, createButton, createMessage, saveBlob, showDialog, createCopyableBlock });
})();
