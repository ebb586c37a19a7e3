// What every template is given. Strings from `report` are only ever shown, never evaluated.
#let report = json(bytes(sys.inputs.report))

#let ink = rgb("#1c2430")
#let muted = rgb("#5f6b7a")
#let hairline = rgb("#dde2e8")
#let wash = rgb("#f4f6f8")
#let blue = rgb("#2458b3")
#let green = rgb("#16714a")
#let red = rgb("#b8352b")

#let scripts = (
  "Arabic", "Hebrew", "Devanagari", "Bengali", "Tamil", "Thai",
).map(name => "Noto Sans " + name) + ("WenQuanYi Micro Hei", "Noto Emoji")
#set text(font: ("Noto Sans",) + scripts, size: 9.5pt, fill: ink)
#show raw: set text(font: ("DejaVu Sans Mono",) + scripts)

// A long id or address would otherwise run over the edge of its cell or of the page.
#let breakable(body, longer-than: 45) = {
  show regex("[!-~]{" + str(longer-than + 1) + ",}"): word => word.text.clusters().join(sym.zws)
  body
}

// Arabic and Hebrew run from the right, which decides where a line starts and its full stop goes.
#let prose(words, body: none) = {
  let from-right = words.contains(regex("^\\PL*[\\p{Arabic}\\p{Hebrew}]"))
  block(width: 100%, text(dir: if from-right { rtl } else { ltr }, breakable(if body == none { words } else { body })))
}

#let code(source, lang: none) = block(
  width: 100%, fill: wash, inset: 8pt, radius: 3pt, breakable(raw(source, block: true, lang: lang)),
)

#let rows-table(header, rows, aligns) = {
  let wide = header.len() > 5
  set text(size: if wide { 7pt } else { 8.5pt })
  set par(leading: 0.5em)
  show table.cell.where(y: 0): set text(weight: 600, fill: muted)
  breakable(longer-than: calc.quo(if wide { 96 } else { 80 }, header.len()), table(
    columns: header.len(),
    align: aligns,
    inset: (x: if wide { 3.5pt } else { 7pt }, y: 5pt),
    stroke: (_, y) => (bottom: if y == 0 { 0.7pt + muted } else { 0.5pt + hairline }),
    table.header(..header),
    ..rows.flatten(),
  ))
}

#let evidence(step) = if step.rows.len() > 0 {
  rows-table(step.columns, step.rows, step.numeric.map(number => if number { right } else { left }))
}

#let markdown(nodes) = for node in nodes {
  let (kind, children) = (node.kind, node.children)
  let parts(parent) = parent.children.map(child => [#markdown(child.children)])
  if kind == "text" { node.text }
  else if kind == "softbreak" { " " }
  else if kind == "hardbreak" { linebreak() }
  else if kind == "code_inline" { raw(node.text) }
  else if kind in ("fence", "code_block") { code(node.text) }
  else if kind == "hr" { line(length: 100%, stroke: 0.5pt + hairline) }
  else if kind == "bullet_list" { list(..parts(node)) }
  else if kind == "ordered_list" { enum(start: node.start, ..parts(node)) }
  else if kind == "table" and children.first().children.any(row => row.children.all(cell => "align" in cell)) {
    let (head, ..rows) = children.map(section => section.children).flatten()
    let sides = (left: left, center: center, right: right)
    rows-table(parts(head), rows.map(parts), head.children.map(cell => sides.at(cell.at("align", default: "left"))))
  } else {
    let body = [#markdown(children)]
    if kind == "paragraph" { prose(node.text, body: body) }
    else if kind == "heading" { heading(level: calc.max(node.level, 2), body) }
    else if kind == "strong" { strong(body) }
    else if kind == "em" { emph(body) }
    else if kind == "s" { strike(body) }
    else if "url" in node { link(node.url, text(fill: blue, body)) }
    else if kind == "blockquote" {
      block(inset: (left: 10pt, y: 3pt), stroke: (left: 2pt + hairline), text(fill: muted, body))
    } else { body }
  }
}

#let chart(trend, height: 4.2cm) = block(breakable: false, width: 100%, {
  let (points, rule) = (trend.points, trend.threshold)
  let tripped = points.len() > 0 and points.last().tripped
  grid(
    columns: (1fr, auto), column-gutter: 12pt, align: bottom,
    {
      text(weight: 600, size: 10.5pt, breakable(trend.name))
      if rule != none {
        linebreak()
        box(baseline: -2.8pt, line(length: 14pt, stroke: (paint: red, thickness: 0.9pt, dash: "dashed")))
        text(size: 8pt, fill: muted, " " + rule.label)
      } else if trend.legend != "" {
        linebreak()
        text(size: 8pt, fill: muted, trend.legend)
      }
    },
    text(size: 19pt, weight: 600, fill: if tripped { red } else { ink }, trend.latest),
  )
  set text(size: 7.5pt, fill: muted)
  layout(size => {
    let margin = calc.max(..trend.y-ticks.map(tick => measure(tick.label).width)) + 7pt
    let width = size.width - margin
    let x(at) = margin + 18pt + at * (width - 42pt)
    let y(at) = 4pt + (1 - at) * height
    let across(at, stroke) = place(line(start: (margin, y(at)), length: width, stroke: stroke))
    block(width: 100%, height: height + 20pt, {
      // A healthy zero under a threshold of zero would otherwise sit in a chart that is all red.
      if rule != none and rule.side != none and rule.at > 0 {
        let (upper, lower) = if rule.side == "above" { (1, rule.at) } else { (rule.at, 0) }
        let zone = rect(width: width, height: y(lower) - y(upper), fill: red.lighten(94%))
        place(dx: margin, dy: y(upper), zone)
      }
      let compared = points.filter(point => point.usual != none)
      if compared.len() > 1 {
        let edge(end) = compared.map(point => (x(point.x), y(point.usual.at(end))))
        place(polygon(fill: blue.lighten(88%), ..edge(0), ..edge(1).rev()))
      }
      for tick in trend.y-ticks {
        across(tick.at, 0.5pt + hairline)
        place(dy: y(tick.at) - 2.7pt, box(width: margin - 6pt, align(right, tick.label)))
      }
      for tick in trend.x-ticks {
        place(dx: x(tick.at) - 40pt, dy: y(0) + 7pt, box(width: 80pt, align(center, tick.label)))
      }
      if rule != none { across(rule.at, (paint: red, thickness: 0.9pt, dash: "dashed")) }
      for (a, b) in points.windows(2).filter(pair => pair.all(point => point.y != none)) {
        let stroke = (paint: blue, thickness: 1.5pt, cap: "round")
        place(line(start: (x(a.x), y(a.y)), end: (x(b.x), y(b.y)), stroke: stroke))
      }
      for point in points.filter(point => point.y != none) {
        let radius = if point == points.last() { 3.4pt } else if points.len() > 40 and not point.tripped { 1pt } else { 2.2pt }
        let dot = circle(radius: radius, fill: if point.tripped { red } else { blue })
        place(dx: x(point.x) - radius, dy: y(point.y) - radius, dot)
      }
    })
  })
})
