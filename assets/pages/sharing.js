// The buttons that take things out of the dashboard: figures, tables, code, methods and the report.
(() => {
  const gazedash = window.gazedash;
  const { createElement, createButton, createMessage, showDialog, saveBlob } = gazedash;

  async function fetchForQuery(path, changes = {}) {
    const response = await fetch(`${path}?${gazedash.changeQuery(gazedash.query, changes)}`);
    if (!response.ok) throw new Error(await response.text());
    return response;
  }

  const showError = (error) => showDialog("That did not work", createMessage(error.message, "error"));

  async function runTool(tool, card) {
    const { slug, studyName, mark } = gazedash.page;
    const [baseName, path] = [`${studyName}-${slug}-${card.panel.name}`, `${slug}/${card.panel.name}`];
    if (tool === "CSV") saveBlob(await (await fetchForQuery(`/table/${path}`)).blob(), `${baseName}.csv`);
    else if (tool === "Code") gazedash.showSnippets(await (await fetchForQuery(`/reproduce/${path}`)).json());
    else await gazedash.saveFigure(card.getGraph(), tool.toLowerCase(), baseName, mark);
  }

  gazedash.applyTool = (tool, card) => runTool(tool, card).catch(showError);

  async function loadMethods() {
    const text = await (await fetchForQuery("/methods.txt")).text();
    showDialog("Methods", gazedash.createCopyableBlock("Written from the settings in force", text, "div"));
  }

  const showMethods = (clickCount) => void (clickCount && loadMethods().catch(showError));

  function showReport(clickCount) {
    if (!clickCount) return;
    const [realNames, stimuli] = [0, 1].map(() => createElement("input", { type: "checkbox" }));
    const status = createElement("div", { class: "status", role: "status" });
    async function saveReport() {
      const fileName = `${gazedash.query.get("study")}-report.html`;
      button.disabled = true;
      status.replaceChildren("Computing the report…", createElement("progress", { "aria-label": "Progress" }));
      try {
        const response = await fetchForQuery("/report.html", {
          real_names: realNames.checked,
          stimuli: stimuli.checked,
        });
        saveBlob(await response.blob(), fileName);
        dialog.close();
      } catch (error) {
        status.replaceChildren(createMessage(error.message, "error"));
      }
      button.disabled = false;
    }
    const button = createButton("Save the report", saveReport, { class: "button primary" });
    const dialog = showDialog(
      "Report",
      createElement("p", {}, "One HTML file that opens offline, with verdicts, figures, tables and controls."),
      createElement("label", { class: "choice" }, realNames, "Keep participants' ids instead of pseudonyms"),
      createElement("label", { class: "choice" }, stimuli, "Include the stimuli, which may be protected items"),
      button,
      status,
    );
  }

  Object.assign(window.dash_clientside.gazedash, { showMethods, showReport });
})();
