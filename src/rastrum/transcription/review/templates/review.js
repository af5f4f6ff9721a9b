const byId = (id) => document.getElementById(id);
const ticks = [...byId("map").children];  // one for each doubtful bar
const sections = [...document.querySelectorAll("section")];
let current = null;

function ordered() {
  const key = byId("order").value;
  return [...ticks].sort((a, b) => a.dataset[key] - b.dataset[key]);
}

function select(tick, scroll) {
  current = tick;
  const bar = Number(tick.dataset.bar);
  for (const element of document.querySelectorAll(".current")) element.classList.remove("current");
  for (const element of document.querySelectorAll(`[data-bar="${bar}"]`)) element.classList.add("current");
  byId("status").textContent = `${ordered().indexOf(tick) + 1} of ${ticks.length} · ${tick.title}`;
  if (!scroll) return;
  const section = sections.find(({ dataset }) => dataset.first <= bar && bar <= dataset.last);
  const covered = document.querySelector("nav").offsetHeight;
  section.style.scrollMarginTop = `${covered + 12}px`;
  section.scrollIntoView();
  // A tall system does not fit the window, so its coloured bar decides.
  section.querySelector(".reading .current")?.scrollIntoView({ block: "nearest" });
}

function step(by) {
  const list = ordered();
  if (list.length) select(list.at(current ? (list.indexOf(current) + by) % list.length : Math.min(by, 0)), true);
}

byId("next").onclick = () => step(1);
byId("previous").onclick = () => step(-1);
byId("order").onchange = ({ target }) => { current = null; target.blur(); step(1); };
byId("colours").onchange = ({ target }) => document.body.classList.toggle("plain", !target.checked);
document.onclick = ({ target }) => {
  const tick = ticks.find(({ dataset }) => dataset.bar === target.dataset.bar);
  if (tick) select(tick, tick === target);
};
document.onkeydown = ({ key, ctrlKey, metaKey, altKey }) => {
  const by = { n: 1, arrowright: 1, p: -1, arrowleft: -1 }[key.toLowerCase()];
  if (by && !(ctrlKey || metaKey || altKey)) step(by);
};
