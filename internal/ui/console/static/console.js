// Keeps a page up to date while someone is looking at it, and copies commands. All else works without script.
import { patch } from "./patch.js";

const pollWhilePending = 1000;
const poll = 5000;
const feedback = 2000;

const notice = document.getElementById("notice");

// Returns whether the server is still working on something for the page.
async function update() {
  const response = await fetch(location.href);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const regions = [...document.querySelectorAll("[data-live]")].map((region) => [region, page.getElementById(region.id)]);
  if (regions.some(([, fresh]) => !fresh)) {
    throw new Error("another console answers");
  }
  regions.forEach(([region, fresh]) => patch(region, fresh));
  // Word of a change may no longer be true after the next one.
  if (page.body.dataset.switches !== document.body.dataset.switches && !notice?.hasAttribute("data-refusal")) {
    notice?.remove();
  }
  return page.body.hasAttribute("data-pending");
}

function pause(milliseconds) {
  return new Promise((resolve) => {
    document.onvisibilitychange = resolve;
    setTimeout(resolve, milliseconds);
  });
}

async function follow() {
  const lost = document.getElementById("lost");
  for (let pending = document.body.hasAttribute("data-pending"); ; ) {
    await pause(pending ? pollWhilePending : poll);
    if (document.hidden) {
      continue;
    }
    try {
      pending = await update();
      lost.hidden = true;
    } catch {
      pending = lost.hidden = false;
    }
  }
}

async function copy(button) {
  const command = button.parentElement.querySelector(".command").textContent;
  button.textContent = await navigator.clipboard.writeText(command).then(() => "Copied", () => "Not copied");
  setTimeout(() => button.textContent = "Copy", feedback);
}

// Puts the keyboard back where it was when the form was sent.
function resume() {
  history.replaceState(null, "", notice.querySelector("a").href);
  const control = document.getElementById(notice.dataset.focus);
  const refused = notice.hasAttribute("data-refusal") && control?.form.querySelector("input:not([type=hidden])");
  if (refused) {
    refused.value = refused.defaultValue; // It now counts as typed, so an update leaves it alone.
  }
  (refused || control)?.focus();
}

document.addEventListener("click", ({ target }) => target.matches(".copy") && copy(target));
// Back may bring a page as it was left, with the next page's filter in its fields.
addEventListener("pageshow", ({ persisted }) => persisted && document.querySelectorAll("form").forEach((form) => form.reset()));
if (notice) {
  resume();
}
follow();
