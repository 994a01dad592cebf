// Fetches this page again each second and swaps in only the blocks that changed, so that the
// scroll position, a selection and whatever the reader has opened all stay as they are.
const main = document.querySelector("main");
const offline = document.getElementById("offline");
const served = [...main.children].map((block) => block.outerHTML);
let version = "";

function swapIn(page) {
  const blocks = [...page.querySelector("main").children];
  blocks.forEach((block, index) => {
    const old = main.children[index];
    if (served[index] === block.outerHTML) return;
    if (old && !getSelection().isCollapsed && getSelection().containsNode(old, true)) {
      version = ""; // so that it is offered again
      return;
    }
    served[index] = block.outerHTML;
    if (!old) return main.append(block);
    const folds = block.querySelectorAll("details");
    old.querySelectorAll("details").forEach((fold, at) => folds[at]?.toggleAttribute("open", fold.open));
    old.replaceWith(block);
  });
  while (main.children.length > blocks.length) main.lastElementChild.remove();
  served.length = blocks.length;
  document.title = page.title;
}

async function refresh() {
  try {
    const response = await fetch(location.href, { headers: { "If-None-Match": version } });
    if (response.status !== 304) {
      version = response.headers.get("ETag") ?? "";
      swapIn(new DOMParser().parseFromString(await response.text(), "text/html"));
    }
    offline.hidden = true;
  } catch {
    offline.hidden = false;
  }
  setTimeout(refresh, document.hidden ? 10000 : 1000);
}

setTimeout(refresh, 1000);
