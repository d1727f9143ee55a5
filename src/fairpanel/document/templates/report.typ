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
  if it.numbering != none { text(accent, counter(heading).display(it.numbering)); h(0.6em) }
  it.body
})
#show heading.where(level: 2): set text(11pt, weight: "semibold")
#show heading.where(level: 2): set block(above: 1.5em, below: 0.7em)
// A long unbroken run, such as a hash, may break anywhere.
#let breakable(it) = it.text.clusters().chunks(4).map(part => box(part.join())).join()
#show regex("(?:[^\s/-]|-\d){31,}"): breakable
// So may any word that is wider than its column. The rule is costly, so it is set only where a word could be.
#let long-word = regex("(?:[^\s/-]|-\d){9,}")
#let within(width, words, body) = if words.matches(long-word).any(word => word.text.len() * 10pt > width) {
  show long-word: it => context if measure(it).width > width { breakable(it) } else { it }
  body
} else { body }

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
#let name-of(it) = [#text(accent, weight: "semibold", it.type + " " + it.number + h(0.5em))#label(lower(it.type) + "-" + it.number)]
#let references(places) = for (name, address, printed, ..) in places {
  h(0.5em)
  box(text(8.3pt, if printed { link(label(address), text(accent, name)) } else { text(grey, name + " in the HTML report") }))
}
#let worded(it) = if it.lead != "" { text(weight: "semibold", it.lead + " ") } + it.text + references(it.links)
#let leading-to(address, body) = if address == none { body } else { link(label(address), body) }
#let raised(sign) = super(typographic: false, size: 0.85em, text(grey, h(1pt) + sign))
#let cell(item) = {
  mark(item.tone)
  leading-to(item.target, if item.strong or item.tone == "alert" { text(weight: "semibold", item.text) } else { item.text })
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
  let widths = it.widths.map(share => share * 176mm - 8pt)
  let fitted(row) = row.zip(widths).map(((item, width)) => within(width, item.text + " " + item.detail, cell(item)))
  ruled(
    it.widths.map(width => width * 100%), it.columns.zip(widths).map(((name, width)) => within(width, name, name)),
    align: (x, y) => if it.numeric.at(x) { right } else { left } + if y == 0 { bottom } else { top },
    inset: (x, _) => (rest: 4pt, left: if x > 0 and it.numeric.at(x - 1) and not it.numeric.at(x) { 9pt } else { 4pt }),
    ..it.rows.map(fitted).flatten(),
  )
  if notes.len() > 0 { block(above: 0.8em, note(notes.join(linebreak()))) }
})

#let show-block(it) = if it.type == "Heading" {
  heading(level: 2, outlined: false, bookmarked: true, it.text)
} else if it.type == "Paragraph" {
  par(if it.small { note(worded(it)) } else { worded(it) })
} else if it.type == "Bullets" {
  list(..it.items.map(worded))
} else if it.type == "Callout" {
  block(width: 100%, fill: tints.at(it.tone), stroke: (left: 2.5pt + colours.at(it.tone)), inset: (x: 10pt, y: 8pt), {
    block(sticky: it.items.len() > 0, below: 0.7em, text(11pt, weight: "semibold", if it.tone != "muted" { mark(it.tone) } + it.title))
    if it.items.len() > 1 { list(..it.items) } else { it.items.join() }
    references(it.links)
  })
} else if it.type == "Facts" {
  set text(9pt)
  block(breakable: it.items.map(((_, value)) => 100 + value.len()).sum(default: 0) > 1500, table(
    columns: (27%, 1fr), inset: (left: 0pt, y: 4.5pt), stroke: (_, _) => (bottom: 0.5pt + rule),
    ..it.items.map(((name, value)) => (text(grey, name), value)).flatten(),
  ))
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

#let (body, appendices) = (false, true).map(kind => report.sections.filter(section => section.appendix == kind))
#let section-heading(section, numbering) = [#heading(numbering: numbering, section.title)#label("section-" + section.number)]
#let show-in-turn(it, next) = if it.type == "Paragraph" and next.type in ("Figure", "Table", "SignOff") {
  block(sticky: true, show-block(it))
} else {
  show-block(it)
}
#let after(section, place) = section.blocks.at(place + 1, default: (type: none))
#let contents() = block(breakable: false, above: 2em, context {
  heading(level: 2, outlined: false, bookmarked: true)[Contents]
  set text(8.6pt)
  let entries = query(heading.where(level: 1, outlined: true)).map(each => link(each.location(), {
    box(width: 1.6em, text(grey, numbering(each.numbering, ..counter(heading).at(each.location()))))
    each.body + box(width: 1fr, inset: (x: 3pt), text(rule, repeat[.])) + str(each.location().page())
  }))
  let halves = entries.chunks(calc.ceil(entries.len() / 2))
  grid(columns: (1fr, 1fr), column-gutter: 2.5em, ..halves.map(half => half.join(linebreak())))
})

#for (index, section) in body.enumerate() {
  section-heading(section, "1")
  set text(if index == 0 and report.front { 9.3pt } else { 9.8pt })
  for (place, it) in section.blocks.enumerate() {
    let next = after(section, place)
    if in-appendix(it) { pointer(it, anchor(index, place)) } else { show-in-turn(it, next) }
    if it.type == "Details" and next.type not in ("Details", none) { v(1.5em, weak: true) }
  }
  if index == 0 and report.sections.len() > 5 {
    if report.front { pagebreak(weak: true) }
    contents()
  }
}

#let folding = body.enumerate().filter(((_, section)) => section.blocks.any(in-appendix))
#if appendices.len() + folding.len() > 0 {
  pagebreak()
  counter(heading).update(0)
  text(8.5pt, accent, weight: "semibold", tracking: 0.08em)[APPENDICES]
}
#for section in appendices {
  section-heading(section, "A")
  for (place, it) in section.blocks.enumerate() { show-in-turn(it, after(section, place)) }
}
#if folding.len() > 0 {
  heading(numbering: "A")[Details]
  for (index, section) in folding {
    heading(level: 2, outlined: false, bookmarked: true)[For section #section.number: #section.title]
    for (place, it) in section.blocks.enumerate().filter(((_, each)) => in-appendix(each)) {
      [#block(sticky: true, spacing: 0pt, height: 0pt, width: 100%)#anchor(index, place)]
      show-block(it)
    }
  }
}
