async () => {
  const faults = [];
  const named = (node) => `"${node.textContent.trim().slice(0, 50)}"`;
  for (const fold of document.querySelectorAll("details")) fold.open = true;
  await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
  await Promise.all([...document.images].map((image) => image.decode()));
  if (document.documentElement.scrollWidth > innerWidth) faults.push("the page is wider than the window");

  for (const node of document.querySelectorAll("body *:not(select, option, input, .skip)")) {
    if (!node.checkVisibility() || node.clientWidth < 2 || node.scrollWidth <= node.clientWidth + 1) continue;
    if (getComputedStyle(node).overflowX !== "auto") faults.push(`${named(node)} spills out of its ${node.localName}`);
    else if (!getComputedStyle(node, "::before").content.includes("sideways")) faults.push(`${named(node)} scrolls unseen`);
  }

  // A chart is an image, so its text is measured in a copy. The page's policy forbids the attribute `style`.
  for (const image of document.images) {
    const chart = new DOMParser().parseFromString(atob(image.currentSrc.split(",")[1]).replace(/ style="([^"]*)"/g, ' data-look="$1"').replace(/<style.*?<\/style>/s, ""), "image/svg+xml");
    const copy = document.body.appendChild(document.importNode(chart.documentElement, true));
    const place = image.closest("figure").id;
    const texts = [...copy.querySelectorAll("text")];
    for (const text of texts) {
      text.style.cssText = text.dataset.look;
      text.textContent = new TextDecoder().decode(Uint8Array.from(text.textContent, (letter) => letter.charCodeAt(0)));
    }
    const [frame, ...boxes] = [copy, ...texts].map((node) => node.getBoundingClientRect());
    if (image.width < 0.95 * frame.width) faults.push(`${place} is shrunk`);
    boxes.forEach((box, i) => {
      if (box.left < frame.left - 1 || box.right > frame.right + 1 || box.top < frame.top - 2 || box.bottom > frame.bottom + 2) faults.push(`${place}: ${named(texts[i])} is cut off`);
      boxes.slice(0, i).forEach((other, j) => {
        const across = Math.min(box.right, other.right) - Math.max(box.left, other.left);
        const down = Math.min(box.bottom, other.bottom) - Math.max(box.top, other.top);
        if (across > 1 && down > 4) faults.push(`${place}: ${named(texts[i])} lies on ${named(texts[j])}`);
      });
    });
    copy.remove();
  }
  return faults;
}
