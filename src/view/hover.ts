/**
 * The page's only script, the same for every plan. It shows each mark's <title> in a card, as text, and rings the
 * step in the tree. Without scripts the browser shows the titles itself. Every picture has the same marks in the
 * same order, and only the first has the titles.
 */
export const HOVER_SCRIPT = `
const card = document.querySelector("#card");
const marksOf = (picture) => [...picture.querySelectorAll("[data-step]")];
const pictures = [...document.querySelectorAll("svg")];
const titles = marksOf(pictures[0]).map((node) => node.removeChild(node.firstChild).textContent.split("\\n"));
const centre = ({ node }) => new DOMPoint(node.cx.baseVal.value, node.cy.baseVal.value);

// Beside the point, on whichever side has room, and always between the two edges.
function place(at, size, start, end) {
  const wanted = at + 18 + size < end ? at + 18 : at - 18 - size;
  return Math.max(start + 4, Math.min(wanted, end - size - 4));
}

function openCard([title, ...rows], x, y) {
  const cell = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });
  const cells = rows.map((row) => row.split(/: (.*)/)).flatMap(([name, value]) => [cell("i", name), cell("span", value)]);
  card.replaceChildren(cell("b", title), ...cells);
  // A frame may reach past the top or the bottom of the window that holds it.
  const top = frameElement?.getBoundingClientRect().top ?? 0;
  const bottom = Math.min(innerHeight, frameElement ? parent.innerHeight - top : Infinity);
  card.style.left = scrollX + place(x, card.offsetWidth, 0, document.documentElement.clientWidth) + "px";
  card.style.top = scrollY + place(y, card.offsetHeight, Math.max(0, -top), bottom) + "px";
}

for (const picture of pictures) {
  const marks = marksOf(picture).map((node, index) => ({ node, lines: titles[index], step: Number(node.dataset.step) }));
  const dots = marks.filter(({ node }) => node.matches("circle")).sort((a, b) => a.step - b.step);
  const columns = marks.filter(({ node }) => node.matches("rect"));
  const dotOf = (step) => dots.find((dot) => dot.step === step);
  let shown;

  const show = (mark, x, y) => {
    shown = mark;
    for (const node of picture.querySelectorAll(".lit")) node.classList.remove("lit");
    card.hidden = !mark;
    if (!mark) return;
    const dot = dotOf(mark.step);
    dot.node.classList.add("lit");
    columns.findLast(({ node }) => node.x.baseVal.value <= centre(dot).x)?.node.classList.add("lit");
    openCard(mark.lines, x, y);
  };

  picture.tabIndex = 0;
  picture.onpointermove = picture.onpointerdown = ({ target, clientX, clientY }) => {
    const pointer = new DOMPoint(clientX, clientY).matrixTransform(dots[0].node.getScreenCTM().inverse());
    const distance = (dot) => Math.hypot(centre(dot).x - pointer.x, centre(dot).y - pointer.y);
    const nearest = dots.reduce((a, b) => (distance(b) < distance(a) ? b : a));
    show(marks.find(({ node }) => node === target) ?? (distance(nearest) < 20 ? nearest : undefined), clientX, clientY);
  };
  picture.onpointerleave = ({ pointerType }) => pointerType === "touch" || show();
  picture.onblur = () => show();
  picture.onkeydown = (event) => {
    const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (event.key === "Escape") show();
    if (!by) return;
    event.preventDefault();
    const next = dots.at(shown ? (dots.indexOf(dotOf(shown.step)) + by) % dots.length : Math.min(0, by));
    const { x, y } = centre(next).matrixTransform(next.node.getScreenCTM());
    show(next, x, y);
  };
}
`;
