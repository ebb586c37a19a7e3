// The charts of a task's queries. It follows prelude.typ.
#let palette = (blue, rgb("#d97a14"), green, rgb("#8249b8"), rgb("#1b95a6"), rgb("#6b7280"))

#let ranked(chart) = grid(
  columns: (auto, 1fr, auto), column-gutter: 9pt, row-gutter: 5pt, align: (right + horizon, left, right + horizon),
  ..chart.bars.map(bar => (
    bar.label,
    move(dx: bar.start * 100%, rect(width: bar.length * 100%, height: 12pt, fill: if bar.negative { red } else { blue })),
    text(weight: 600, bar.value),
  )).flatten(),
)

#let over-time(chart, height: 4.8cm) = layout(size => {
  set text(size: 7.5pt, fill: muted)
  let margin = calc.max(..chart.y-ticks.map(tick => measure(tick.label).width)) + 7pt
  let width = size.width - margin
  let x(at) = margin + at * width
  let y(at) = 8pt + (1 - at) * height
  let centred(across, down, body) = place(dx: across - 40pt, dy: down, box(width: 80pt, align(center, body)))
  block(width: 100%, height: height + 24pt, {
    for tick in chart.y-ticks {
      place(line(start: (margin, y(tick.at)), length: width, stroke: 0.5pt + hairline))
      place(dy: y(tick.at) - 2.7pt, box(width: margin - 6pt, align(right, tick.label)))
    }
    for tick in chart.x-ticks { centred(x(tick.at), y(0) + 7pt, tick.label) }
    for (series, colour) in chart.series.zip(palette) {
      let points = series.points
      let step = width / points.len()
      let is-running(point) = chart.unfinished and point == points.last()
      let known = points.filter(point => point.y != none)
      let fits = chart.labelled and known.all(point => measure(point.value).width < step - 2pt)
      if chart.kind == "line" {
        for (a, b) in points.windows(2).filter(pair => pair.all(point => point.y != none)) {
          let stroke = (paint: colour, thickness: 1.5pt, cap: "round", dash: if is-running(b) { "dotted" })
          place(line(start: (x(a.x), y(a.y)), end: (x(b.x), y(b.y)), stroke: stroke))
        }
      }
      for point in known {
        if chart.kind == "line" {
          let radius = if points.len() > 60 { 0.8pt } else { 2.2pt }
          place(dx: x(point.x) - radius, dy: y(point.y) - radius, circle(radius: radius, fill: colour))
        } else {
          let (thick, upper) = (calc.min(step * 0.7, 46pt), calc.max(point.y, chart.zero))
          let fill = if is-running(point) { colour.lighten(60%) } else { colour }
          let bar = rect(width: thick, height: calc.abs(point.y - chart.zero) * height, fill: fill)
          place(dx: x(point.x) - thick / 2, dy: y(upper), bar)
          if fits { centred(x(point.x), y(upper) - 9pt, text(fill: ink, point.value)) }
        }
      }
    }
  })
})

#let plot(chart) = block(breakable: false, width: 100%, above: 14pt, {
  set text(size: 8.5pt)
  let series = chart.at("series", default: ())
  let latest = if series.len() == 1 { series.first().points.last().value }
  block(below: 9pt, {
    text(weight: 600, fill: muted, breakable(chart.name))
    if latest != none { h(1fr) + text(fill: muted, if chart.unfinished { "So far " } else { "Latest " }) + text(weight: 600, size: 11pt, latest) }
  })
  if series.len() > 1 {
    block(below: 6pt, series.zip(palette).map(((one, colour)) => box(
      box(baseline: -2pt, line(length: 11pt, stroke: 2pt + colour)) + " " + one.name,
    )).join(h(10pt)))
  }
  if chart.kind == "ranked" { ranked(chart) } else { over-time(chart) }
  if chart.note != "" { block(above: 7pt, text(size: 7.5pt, fill: muted, chart.note)) }
})
