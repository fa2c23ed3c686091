// The Import page's uploads: dropped or selected files are streamed to the server one at a time.
(() => {
  const gazedash = (window.gazedash ??= {});
  const getPage = () => document.querySelector("main[data-draft]");
  const CONNECTION_CHECK_INTERVAL_MS = 500;
  let uploadQueue = Promise.resolve();

  // Resolves to the server's message for the user, which is usually empty.
  function putFile(url, file, onProgress, cancelButton) {
    return new Promise((resolve, reject) => {
      const request = new XMLHttpRequest(); // fetch does not report an upload's progress
      cancelButton.onclick = () => request.abort();
      request.upload.onprogress = (event) => onProgress(event.loaded);
      request.onload = () =>
        request.status < 300 ? resolve(request.responseText) : reject(new Error(request.responseText));
      request.onabort = () => reject(new Error("The upload was cancelled."));
      request.onerror = () =>
        reject(new Error(`${file.name} could not be sent. Is the server running, and the file still there?`));
      request.open("PUT", url);
      request.send(file);
    });
  }

  // `entries` are pairs of a relative path and a File.
  async function uploadFiles({ category, maxBytes }, token, entries) {
    const { createElement } = gazedash;
    const visibleEntries = entries.filter(([path]) => !/(^|\/)\./.test(path));
    const totalBytes = visibleEntries.reduce((sum, [, file]) => sum + file.size, 0);
    const label = createElement("span");
    const bar = createElement("progress", { max: totalBytes || 1, value: 0 });
    const cancelButton = createElement("button", { class: "button" }, "Cancel");
    const status = createElement("div", { class: "status import-busy", role: "status" }, label, bar, cancelButton);
    document.body.append(status);
    let sentBytes = 0;
    const messages = [];
    for (const [path, file] of visibleEntries) {
      label.textContent = `Copying ${file.name}…`;
      if (file.size > Number(maxBytes)) {
        messages.push(`${file.name} is over the limit of ${maxBytes / 1e9} GB for one file, and was left out. `);
        continue;
      }
      const url = `/import/upload/${token}/${category}?${new URLSearchParams({ name: path })}`;
      const showProgress = (loadedBytes) => {
        bar.value = sentBytes + loadedBytes;
      };
      try {
        messages.push(await putFile(url, file, showProgress, cancelButton));
      } catch (error) {
        messages.push(error.message);
        break;
      }
      sentBytes += file.size;
    }
    status.remove();
    if (getPage()?.dataset.draft !== token) return;
    gazedash.query.set(getPage().dataset.parameter, token);
    gazedash.replaceUrl();
    window.dash_clientside.set_props("import-uploaded", { data: { time: Date.now(), message: messages.join("") } });
  }

  function enqueueUpload(zone, entries) {
    const destination = { ...zone.dataset };
    const token = getPage().dataset.draft;
    uploadQueue = uploadQueue.then(async () => uploadFiles(destination, token, await entries)).catch(console.error);
  }

  async function listFiles(entry) {
    if (entry.isFile) {
      return [[entry.fullPath.slice(1), await new Promise((resolve, reject) => entry.file(resolve, reject))]];
    }
    const reader = entry.createReader();
    const readBatch = () => new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    const entries = [];
    for (let batch = await readBatch(); batch.length; batch = await readBatch()) {
      for (const child of batch) entries.push(...(await listFiles(child)));
    }
    return entries;
  }

  document.addEventListener("click", ({ target }) => {
    const button = target.closest?.(".import-drop [data-choose]");
    if (!button) return;
    const zone = button.closest(".import-drop");
    const input = gazedash.createElement("input", { type: "file", multiple: "" });
    input.webkitdirectory = button.dataset.choose === "directory";
    input.onchange = () =>
      enqueueUpload(
        zone,
        [...input.files].map((file) => [file.webkitRelativePath || file.name, file]),
      );
    input.click();
  });

  document.addEventListener("gazedash:leave", (event) => {
    const hasChanges = getPage() && gazedash.getProps("import-rendered").data.has_changes;
    if (hasChanges && !confirm("Leave, without saving what you have added or changed here?")) event.preventDefault();
  });

  // A callback that the server never answered leaves the page busy, so it is opened again on recovery.
  let wasOffline = false;
  setInterval(() => {
    const isOffline = Boolean(document.getElementById("connection")?.textContent);
    if (wasOffline && !isOffline && getPage()) gazedash.reloadPage();
    wasOffline = isOffline;
  }, CONNECTION_CHECK_INTERVAL_MS);

  // A drop outside every zone goes to the first. Otherwise the browser would open the file.
  for (const type of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(type, (event) => {
      const zones = [...(getPage()?.querySelectorAll(".import-drop") ?? [])];
      if (!zones.length || !event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      const targetZone = event.target.closest?.(".import-drop") ?? zones[0];
      for (const zone of zones) zone.classList.toggle("over", type === "dragover" && zone === targetZone);
      if (type !== "drop") return;
      const listings = [...event.dataTransfer.items]
        .filter((item) => item.kind === "file")
        .map((item) => [item.webkitGetAsEntry(), item.getAsFile()])
        .map(([entry, file]) => (entry ? listFiles(entry) : [[file.name, file]]));
      enqueueUpload(
        targetZone,
        Promise.all(listings).then((lists) => lists.flat()),
      );
    });
  }
})();
