export const byId = <Element extends HTMLElement>(id: string): Element => document.getElementById(id) as Element;

export const valuesOf = <Values>(form: HTMLFormElement): Values => Object.fromEntries(new FormData(form)) as Values;

export function make<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]>,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export function download(name: string, type: string, text: string): void {
  const href = URL.createObjectURL(new Blob([text], { type }));
  make("a", { href, download: name }).click();
  URL.revokeObjectURL(href);
}

/** Loading a page into the old frame would add to the tab's history, and Back would then seem to do nothing. */
export function replaceFrame(id: string, srcdoc: string): void {
  const frame = Object.assign(byId(id).cloneNode() as HTMLIFrameElement, { srcdoc });
  frame.onload = () => {
    const page = frame.contentDocument!.documentElement;
    const fit = (): void => frame.style.setProperty("--content-height", `${page.offsetHeight + 1}px`);
    new ResizeObserver(fit).observe(page);
  };
  byId(id).replaceWith(frame);
}
