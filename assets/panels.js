// The parts of a card that the dashboard and the report share: text, statistics, tables and buttons.
(() => {
  const gazedash = window.gazedash;
  const { createElement, createButton, createMessage, createCopyableBlock, showDialog } = gazedash;
  const TOOL_TITLES = {
    SVG: "Save as SVG",
    PNG: "Save as PNG",
    CSV: "Save the numbers as CSV",
    Code: "Code that reproduces this",
  };

  function createTerm(label, meaning) {
    if (!meaning) return label;
    return createElement("span", { "data-meaning": meaning, "aria-description": meaning, tabindex: 0 }, label);
  }

  // `table` is from `serialize_table`. `onRowClick` receives the row's entry of `clicks`.
  function createTable({ columns, clicks, total }, label, onRowClick) {
    const getAlignment = (column) => ({ class: column.numeric && "number" });
    const isClickable = onRowClick && clicks;
    const headings = columns.map((column) =>
      createElement("th", { ...getAlignment(column), scope: "col" }, createTerm(column.heading, column.meaning)),
    );
    const rows = (columns[0]?.cells ?? []).map((_, rowIndex) => {
      const cells = columns.map((column, columnIndex) => {
        const text = column.cells[rowIndex];
        // A button, so that the keyboard can activate the row too.
        const content = isClickable && columnIndex === 0 ? createButton(text, null, { class: "link" }) : text;
        return createElement("td", getAlignment(column), content);
      });
      const attributes = isClickable ? { class: "clickable", onclick: () => onRowClick(clicks[rowIndex]) } : {};
      return createElement("tr", attributes, cells);
    });
    const head = createElement("thead", {}, createElement("tr", {}, headings));
    const table = createElement("table", {}, head, createElement("tbody", {}, rows));
    const note = `The first ${rows.length} of ${total.toLocaleString("en")} rows.`;
    return createElement(
      "div",
      {},
      createElement("div", { class: "table", tabindex: 0, role: "group", "aria-label": label }, table),
      total > rows.length && createElement("p", { class: "note" }, note),
    );
  }

  function createStats(stats) {
    const entries = stats.map(({ label, value, meaning }) =>
      createElement("div", {}, createElement("dt", {}, createTerm(label, meaning)), createElement("dd", {}, value)),
    );
    return createElement("dl", { class: "stats" }, entries);
  }

  // Fills the containers above and below the card's figure. `content` is from `serialize_panel`.
  function renderContent(element, panel, content, hasFigure, onRowClick) {
    const { error, unavailable, text, tone, stats, table, note } = content;
    const summary = [
      error && createMessage(error, "error"),
      unavailable && createMessage(unavailable),
      text && createElement("p", { class: "lead" }, text),
      stats?.length && createStats(stats),
    ].filter(Boolean);
    const hasCaption = panel.caption && (hasFigure || table || text || content.state === "offer");
    const details = [
      table && createTable(table, panel.title, onRowClick),
      note && createElement("p", { class: "note" }, note),
      hasCaption && createElement("p", { class: "caption" }, panel.caption),
    ].filter(Boolean);
    element.querySelector(".summary").replaceChildren(...summary);
    element.querySelector(".details").replaceChildren(...details);
    element.dataset.tone = tone ?? "plain";
    element.dataset.message = error ?? unavailable ?? "";
    element.classList.toggle("empty", !(hasFigure || summary.length || details.length));
  }

  // `isOffered` has a flag for each key of TOOL_TITLES, and `onClick` receives that key.
  function renderTools(element, isOffered, onClick) {
    const container = element.querySelector(".tools");
    const labels = Object.keys(TOOL_TITLES).filter((label) => isOffered[label]);
    if (!container || labels.join("") === container.textContent) return; // keeps the keyboard focus
    const createTool = (label) =>
      createButton(label, () => onClick(label), { class: "tool", title: TOOL_TITLES[label] });
    container.replaceChildren(...labels.map(createTool));
  }

  // Hides the cards that are empty or only repeat an earlier card's message.
  function hideRedundantCards(elements) {
    const messages = new Set();
    for (const element of elements) {
      const { message, status = "done" } = element.dataset;
      const isRedundant = element.classList.contains("empty") || (message && messages.has(message));
      element.toggleAttribute("hidden", Boolean(isRedundant && ["done", "error"].includes(status)));
      messages.add(message);
    }
  }

  function showSnippets({ command, python }) {
    showDialog(
      "Reproduce this",
      command && createCopyableBlock("The numbers, from the command line", command),
      createCopyableBlock("From Python", python),
    );
  }

  Object.assign(gazedash, { renderContent, renderTools, hideRedundantCards, showSnippets });
})();
