// What the panels need of the page. It uses no library, and is sent as it is.

const GONE = ["restarting", "autorestarting", "dead"];
const TOKENS = new RegExp(
  [
    /(#.*)/,
    /("""[^]*?(?:"""|$)|'''[^]*?(?:'''|$)|"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?)/,
    /\b(\d[\d_]*\.?\d*(?:[eE][+-]?\d+)?)/,
    /\b(and|as|assert|async|await|break|class|continue|def|del|elif|else|except|False|finally|for|from|global|if|import|in|is|lambda|None|nonlocal|not|or|pass|raise|return|True|try|while|with|yield)\b/,
  ].map(pattern => pattern.source).join("|"),
  "g",
);
const TOKEN_CLASSES = ["wb-c1", "wb-s", "wb-mi", "wb-k"]; // those that Pygments gives, in the order above

function element(name, className, textContent = "") {
  return Object.assign(document.createElement(name), { className, textContent });
}

function toast(app, words) {
  const note = element("div", "wb-toast", words);
  note.setAttribute("role", "status");
  app?.querySelector(".wb-toast")?.remove();
  app?.append(note);
  setTimeout(() => note.remove(), 5000);
}

async function copy(app, text) {
  try {
    await navigator.clipboard.writeText(text);
    toast(app, "Copied.");
  } catch {
    toast(app, "This browser does not let the page copy. Select the text, and copy it yourself.");
  }
}

/** Colour the copy of an editor's text that lies behind it. */
function highlight(editor) {
  const pieces = [];
  let end = 0;
  for (const found of editor.value.matchAll(TOKENS)) {
    const kind = TOKEN_CLASSES[found.slice(1).findIndex(group => group !== undefined)];
    pieces.push(editor.value.slice(end, found.index), element("span", kind, found[0]));
    end = found.index + found[0].length;
  }
  const box = editor.parentElement;
  const behind = box.querySelector(".wb-behind") ?? box.appendChild(element("pre", "wb-behind"));
  behind.setAttribute("aria-hidden", "true");
  behind.replaceChildren(...pieces, `${editor.value.slice(end)}\n`);
}

function showCell(link) {
  const number = link.getAttribute("href").match(/cell-(\d+)$/)?.[1];
  const panel = link.closest(".wb-panel");
  const target = panel?.querySelector(number ? `[data-cell="${number}"]` : `[id="${link.hash.slice(1)}"]`);
  if (!target) return;
  target.open = true;
  target.scrollIntoView({ block: "nearest" });
  target.querySelector("summary")?.focus({ preventScroll: true });
}

const revealed = new WeakSet();

/** Show what the user is waiting for, once, unless they are at work elsewhere. A form's first field gets the keys. */
function bringIntoView(part) {
  if (revealed.has(part)) return;
  revealed.add(part);
  const focused = document.activeElement;
  const app = part.closest(".wb-app");
  const { top, bottom } = app.getBoundingClientRect();
  const isWatching = focused === document.body || app.contains(focused) || focused.contains(app);
  if (!isWatching || bottom < 0 || top > innerHeight) return;
  (part.closest(".wb-card") ?? part).scrollIntoView({ block: "nearest" });
  if (part.matches(".wb-card")) part.querySelector("textarea, input")?.focus({ preventScroll: true });
  else if (focused === document.body || focused.matches(".wb-opener")) part.focus({ preventScroll: true });
}

/** A busy kernel cannot say that a remark has arrived, so the page does, until the kernel empties the box. */
function acknowledge(composer) {
  const box = composer.querySelector("textarea");
  const sent = box.value;
  if (!sent.trim() || box.readOnly) return;
  composer.toggleAttribute("data-sent", (box.readOnly = true));
  const timer = setInterval(() => {
    if (box.value === sent && box.isConnected && composer.matches(".wb-remarking")) return;
    composer.toggleAttribute("data-sent", (box.readOnly = false));
    clearInterval(timer);
  }, 50);
}

function openFile(manager, path) {
  const link = document.body.appendChild(element("a", ""));
  manager.rendermime.linkHandler.handleLink(link, decodeURIComponent(path));
  link.click();
  link.remove();
}

/** JupyterLab shows an HTML file in a frame, from which it refuses every other file. Open those as tabs. */
function serveLinks(manager, files, frame) {
  const page = frame.closest?.(".jp-HTMLViewer") && frame.contentDocument;
  if (!page?.querySelector("meta[name=generator][content=Workbench]")) return;
  page.documentElement.classList.add("served");
  page.onclick = event => {
    const link = event.target.closest("a.file");
    if (!link?.pathname.startsWith(files)) return;
    event.preventDefault();
    openFile(manager, link.pathname.slice(files.length));
  };
}

function addCells(manager, app, sources) {
  const notebook = manager.context?.model?.sharedModel;
  if (!notebook?.insertCells) return copy(app, sources.join("\n\n"));
  let index = notebook.cells.length;
  while (index && !notebook.cells[index - 1].getSource().trim()) index--;
  // A cell that is not trusted would cost the notebook its trust, and with it its saved outputs.
  notebook.insertCells(index, sources.map(source => ({ cell_type: "code", source, metadata: { trusted: true } })));
  toast(app, `Added ${sources.length} ${sources.length === 1 ? "cell" : "cells"} at the end of your notebook.`);
}

/** The kernel's side of a widget that has a class such as `wb-links-<its model's id>`. */
function modelOf(manager, node, prefix) {
  const name = [...node.classList].find(name => name.startsWith(prefix));
  return manager.get_model(name.slice(prefix.length));
}

function markGone(app) {
  app.toggleAttribute("data-gone", true);
  app.querySelectorAll(".wb-bar, .wb-body").forEach(part => (part.inert = true));
}

function initialize({ model }) {
  const manager = model.widget_manager;
  const root = `.${model.get("root")}`;
  const apps = () => [...document.querySelectorAll(root)];
  const listening = new AbortController();
  const options = { capture: true, signal: listening.signal };
  const on = (type, selector, handle) =>
    document.addEventListener(type, event => {
      const target = event.target.closest?.(selector);
      if (target?.closest(root)) handle(target, event);
    }, options);
  const onClick = (selector, handle) =>
    on("click", selector, (target, event) => {
      event.preventDefault();
      event.stopPropagation();
      handle(target);
    });

  onClick("[data-wb-copy]", button => copy(button.closest(root), button.dataset.wbCopy));
  onClick("[data-wb-link]", async link => {
    const owner = await modelOf(manager, link.closest("[class*='wb-on-link-']"), "wb-on-link-");
    owner.send({ event: "link", value: link.dataset.wbLink }, {});
  });
  onClick("a[href^='#']", showCell);
  if (manager.kernel && manager.rendermime) {
    onClick(".wb-stop", () => manager.kernel.interrupt());
    onClick(".widget-html a[href^='./']", async link =>
      openFile(manager, await manager.rendermime.resolver.resolveUrl(link.getAttribute("href"))));
    const files = new URL("files/", new URL(manager.kernel.serverSettings.baseUrl, location.href)).pathname;
    document.addEventListener("load", event => serveLinks(manager, files, event.target), options);
    document.querySelectorAll("iframe").forEach(frame => serveLinks(manager, files, frame));
    const gone = () => apps().forEach(markGone);
    manager.kernel.statusChanged.connect((_, status) => GONE.includes(status) && gone());
    manager.kernel.disposed.connect(gone);
  }

  on("click", ".wb-remarking .wb-primary", button => acknowledge(button.closest(".wb-composer")));
  on("focusin", "textarea", box => box.setAttribute("data-lm-suppress-shortcuts", "true"));
  on("keydown", ".wb-composer textarea", (box, event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    box.dispatchEvent(new Event("change", { bubbles: true }));
    if (!box.readOnly) box.closest(".wb-composer").querySelector(".wb-primary:not(.wb-hidden)").click();
  });
  on("input", ".wb-editor textarea", highlight);
  // The style sheet gives a brief animation to the elements whose appearance matters here.
  on("animationstart", ".wb-editor textarea", highlight);
  on("animationstart", ".wb-answer, .wb-reveal", bringIntoView);

  model.on("msg:custom", message => addCells(manager, apps().findLast(app => app.offsetHeight), message.cells));
  return () => listening.abort();
}

/** A notebook that was saved with its widgets' state draws them again, though no kernel has them. */
function render({ model, el }) {
  setTimeout(async () => {
    const app = el.closest(".wb-app");
    if (app && !(await modelOf(model.widget_manager, app, "wb-app-")).comm_live) markGone(app);
  }, 500);
}

export default { initialize, render };
