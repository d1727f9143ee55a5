// Sets a Document that arrives as JSON. Its strings are shown as they are and never evaluated.
#let report = json(bytes(sys.inputs.document))
#let (ink, grey, rule, shade, accent) = ("#1b2533", "#556172", "#d5dae1", "#f3f5f8", "#1f4e8c").map(rgb)
#let colours = (alert: rgb("#a61e2c"), caution: rgb("#8a5a00"), clear: rgb("#14695d"), muted: grey)
#let tints = (alert: rgb("#fcf2f2"), caution: rgb("#fdf8ec"), clear: rgb("#f0f8f6"), muted: shade)

#set document(title: report.title, date: none)
#set text(font: ("Source Sans Pro", "DejaVu Sans"), size: 9.8pt, fill: ink, lang: "en", ligatures: false)
#set par(leading: 0.58em, spacing: 0.95em)
#set list(marker: text(grey)[•], spacing: 0.75em)
#set page(
  paper: "a4",
  margin: (x: 17mm, top: 18mm, bottom: 20mm),
  footer: context {
    set text(8pt, grey)
    grid(
      columns: (1fr, auto), stroke: (top: 0.5pt + rule), inset: (top: 6pt),
      report.title, [Page #counter(page).display() of #counter(page).final().first()],
    )
  },
)
#show heading.where(level: 1): it => block(above: 2em, below: 0.9em, sticky: true, {
  set text(14pt, weight: "semibold")
  if it.numbering != none { text(accent, counter(heading).display("1")); h(0.6em) }
  it.body
})
#show heading.where(level: 2): set text(11pt, weight: "semibold")
#show heading.where(level: 2): set block(above: 1.5em, below: 0.7em)
// A long unbroken run, such as a hash, may break anywhere.
#show regex("[^\s/-]{31,}"): it => it.text.clusters().chunks(8).map(part => box(part.join())).join()

#let mark(tone) = if tone != none {
  let (colour, side) = (colours.at(tone), 0.66em)
  box(width: 1.05em, height: side, align(left + horizon, (
    alert: polygon(fill: colour, (side / 2, 0em), (side, side), (0em, side)),
    caution: polygon(stroke: 0.1em + colour, (side / 2, 0em), (side, side / 2), (side / 2, side), (0em, side / 2)),
    clear: circle(radius: side / 2, fill: colour),
    muted: line(length: side, stroke: 0.12em + colour),
  ).at(tone)))
}
#let note(body) = text(8.3pt, grey, body)
#let name-of(it) = text(accent, weight: "semibold", it.type + " " + it.number + h(0.5em))
#let raised(sign) = super(typographic: false, size: 0.85em, text(grey, h(1pt) + sign))
#let cell(item) = {
  mark(item.tone)
  if item.strong or item.tone == "alert" { text(weight: "semibold", item.text) } else { item.text }
  if item.mark != "" { raised(item.mark) }
  if item.detail != "" { linebreak(); text(7.3pt, grey, item.detail) }
}
#let ruled(columns, names, ..rest) = table(
  columns: columns,
  inset: 4pt,
  stroke: (_, y) => (bottom: 0.5pt + if y == 0 { grey } else { rule }),
  fill: (_, y) => if y == 0 { shade },
  table.header(..names.map(name => text(8pt, weight: "semibold", name))),
  ..rest,
)

#let is-long(item) = item.text.len() + item.detail.len() > 300
#let is-short(rows) = rows.len() <= (if rows.flatten().any(item => item.detail != "") { 7 } else { 12 })
#let show-table(it) = block(above: 1.4em, below: 1.4em, breakable: not is-short(it.rows) or it.rows.flatten().any(is-long), {
  set text(8.4pt)
  set par(leading: 0.45em)
  set table.cell(breakable: it.rows.flatten().any(is-long))
  let notes = (it.note, ..it.footnotes.map(((sign, body)) => raised(sign) + " " + body)).filter(each => each != "")
  block(sticky: true, below: 0.7em, text(9pt, weight: "semibold", name-of(it) + it.title))
  ruled(
    it.widths.map(width => width * 100%), it.columns,
    align: (x, y) => if it.numeric.at(x) { right } else { left } + if y == 0 { bottom } else { top },
    inset: (x, _) => (rest: 4pt, left: if x > 0 and it.numeric.at(x - 1) and not it.numeric.at(x) { 9pt } else { 4pt }),
    ..it.rows.flatten().map(cell),
  )
  if notes.len() > 0 { block(above: 0.8em, note(notes.join(linebreak()))) }
})

#let show-block(it) = if it.type == "Heading" {
  heading(level: 2, outlined: false, bookmarked: true, it.text)
} else if it.type == "Paragraph" {
  let body = if it.lead != "" { text(weight: "semibold", it.lead + " ") } + it.text
  par(if it.small { note(body) } else { body })
} else if it.type == "Bullets" {
  list(..it.items)
} else if it.type == "Callout" {
  block(width: 100%, fill: tints.at(it.tone), stroke: (left: 2.5pt + colours.at(it.tone)), inset: 10pt, {
    block(sticky: it.items.len() > 0, text(11pt, weight: "semibold", if it.tone != "muted" { mark(it.tone) } + it.title))
    if it.items.len() > 1 { list(..it.items) } else { it.items.join() }
  })
} else if it.type == "Facts" {
  set text(9pt)
  block(breakable: it.items.map(((_, value)) => 100 + value.len()).sum(default: 0) > 1500, table(
    columns: (27%, 1fr), inset: (left: 0pt, y: 4.5pt), stroke: (_, _) => (bottom: 0.5pt + rule),
    ..it.items.map(((name, value)) => (text(grey, name), value)).flatten(),
  ))
} else if it.type == "Tiles" {
  grid(
    columns: (1fr,) * it.items.len(), column-gutter: 7pt, stroke: 0.5pt + rule, inset: 8pt,
    ..it.items.map(item => text(15pt, weight: "semibold", mark(item.tone) + item.text) + linebreak() + note(item.detail)),
  )
} else if it.type == "Table" {
  show-table(it)
} else if it.type == "Figure" {
  block(breakable: false, above: 1.4em, below: 1.4em, {
    let picture = image.with(bytes(it.svg), format: "svg", alt: it.alt)
    layout(area => if measure(picture(width: area.width)).height > 230mm { picture(height: 230mm) } else { picture(width: 100%) })
    block(above: 0.6em, note(name-of(it) + it.caption))
  })
} else if it.type == "Transcript" {
  set text(8.6pt)
  if it.title != "" { block(sticky: true, text(9pt, weight: "semibold", it.title)) }
  for passage in it.passages {
    block(stroke: (left: 1.5pt + rule), inset: (left: 8pt, y: 2pt), {
      block(sticky: true, below: 0.6em, text(weight: "semibold", passage.speaker) + h(0.6em) + note(passage.note))
      passage.text
    })
  }
} else if it.type == "Details" and it.printed {
  it.blocks.map(show-block).join()
} else if it.type == "Details" {
  block(above: 0.65em, below: 0.65em, note(text(weight: "semibold")[HTML report only#h(0.5em)] + it.summary))
} else if it.type == "SignOff" {
  block(breakable: false, ruled(
    (1.3fr, 1.3fr, 1.2fr, 0.8fr, 1.4fr), ("Role", "Name", "Decision", "Date", "Signature"),
    rows: (auto, 14mm),
    ..range(1, 5).map(x => table.vline(x: x, start: 1, stroke: 0.5pt + rule)),
    ..it.roles.map(role => (text(8.4pt, role), [], [], [], [])).flatten(),
  ))
} else if it.type == "CaseBrowser" {
  par(note[The case browser is in the HTML report.])
}

#block(width: 100%, stroke: (bottom: 2pt + accent), inset: (bottom: 11pt), {
  text(8.5pt, accent, weight: "semibold", tracking: 0.08em, upper(report.kind))
  block(above: 9pt, below: 10pt, title(text(21pt, weight: "semibold", report.title)))
  text(grey, report.subtitle)
})

#let in-appendix(it) = it.type == "Details" and it.printed
#let anchor(section, place) = label("fold-" + str(section) + "-" + str(place))
#let pointer(it, target) = block(above: 0.65em, below: 0.65em, link(target, note({
  text(accent, weight: "semibold")[Appendix, page #context counter(page).at(target).first()#h(0.5em)]
  it.summary
})))

#for (index, section) in report.sections.enumerate() {
  heading(numbering: "1", section.title)
  for (place, it) in section.blocks.enumerate() {
    let next = section.blocks.at(place + 1, default: (type: none))
    if in-appendix(it) {
      pointer(it, anchor(index, place))
    } else if it.type == "Paragraph" and next.type in ("Figure", "Table", "SignOff") {
      block(sticky: true, show-block(it))
    } else {
      show-block(it)
    }
    if it.type == "Details" and next.type not in ("Details", none) { v(1.5em, weak: true) }
  }
  if index == 0 and report.sections.len() > 5 {
    block(breakable: false, above: 2em, outline(title: "Contents", depth: 1))
  }
}

#if report.sections.any(section => section.blocks.any(in-appendix)) {
  pagebreak()
  heading[Appendix]
  for (index, section) in report.sections.enumerate().filter(((_, each)) => each.blocks.any(in-appendix)) {
    heading(level: 2, outlined: false, bookmarked: true)[For section #(index + 1): #section.title]
    for (place, it) in section.blocks.enumerate().filter(((_, each)) => in-appendix(each)) {
      [#block(sticky: true, spacing: 0pt, height: 0pt, width: 100%)#anchor(index, place)]
      show-block(it)
    }
  }
}
