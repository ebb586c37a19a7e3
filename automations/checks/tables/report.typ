// The PDF of a task that has queries. It follows prelude.typ and plot.typ.
#set document(title: report.name)
#set page(
  paper: "a4",
  margin: (x: 2.1cm, top: 2.1cm, bottom: 2.3cm),
  background: place(top, rect(width: 100%, height: 5pt, fill: blue)),
  footer: context text(size: 7.5pt, fill: muted)[
    #report.name · #report.date #h(1fr) #counter(page).display("1 / 1", both: true)
  ],
)
#set par(leading: 0.7em, spacing: 1.15em)
#show heading.where(level: 1): it => block(
  width: 100%, above: 24pt, below: 11pt, sticky: true, inset: (bottom: 6pt), stroke: (bottom: 0.6pt + hairline),
  text(size: 12.5pt, weight: 600, it.body),
)
#show heading.where(level: 2): set text(size: 10.5pt, weight: 600)
#let small(words) = if words != "" { block(above: 8pt, text(size: 8pt, fill: muted, breakable(words))) }

#text(fill: muted, report.date)
#block(above: 11pt, below: 18pt, text(size: 21pt, weight: 600, prose(report.name)))

#for gap in report.gaps {
  block(width: 100%, fill: red.lighten(93%), stroke: (left: 3pt + red), inset: 10pt, prose(gap))
}
#markdown(report.body)

#for part in report.parts {
  heading(level: 1, part.name)
  part.plots.map(plot).join()
  if part.rows.len() == 0 [No rows.] else {
    // A narrow table fills the page's width, so that its edges line up with its chart's.
    set text(number-width: "tabular")
    show table: it => if it.columns.first() != auto or part.header.len() > 5 { it } else {
      let (children, columns, ..rest) = it.fields()
      table(columns: (1.4fr, ..(1fr,) * (columns.len() - 1)), ..rest, ..children)
    }
    block(above: 14pt, rows-table(part.header, part.rows, part.numeric.map(number => if number { right } else { left })))
  }
  small(part.caption)
}

= Where the figures come from
#for part in report.parts {
  block(above: 14pt, below: 7pt, sticky: true, text(weight: 600, part.name) + text(fill: muted, " · " + part.source))
  code(part.sql, lang: "sql")
}
