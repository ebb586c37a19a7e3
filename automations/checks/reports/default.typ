// Daybook's default report. docs/datasets.md lists what a template can use.
#let accent = if report.healthy { green } else if report.verdict == "Needs attention" { red } else { blue }
#let tag(words, colour) = box(
  fill: colour.lighten(89%), inset: (x: 4.5pt), outset: (y: 3pt), radius: 2.5pt,
  text(size: 7.5pt, weight: 600, fill: colour, words),
)

#set document(title: report.name)
#set page(
  paper: "a4",
  margin: (x: 2.1cm, top: 2.1cm, bottom: 2.3cm),
  background: place(top, rect(width: 100%, height: 5pt, fill: accent)),
  footer: context text(size: 7.5pt, fill: muted)[
    Daybook · #report.date #h(1fr) #counter(page).display("1 / 1", both: true)
  ],
)
#set par(leading: 0.7em, spacing: 1.15em)
#show heading.where(level: 1): it => block(
  width: 100%, above: 22pt, below: 11pt, sticky: true, inset: (bottom: 6pt), stroke: (bottom: 0.6pt + hairline),
  text(size: 12.5pt, weight: 600, it.body),
)
#show heading.where(level: 2): set text(size: 10.5pt, weight: 600)
#show heading.where(level: 2): set block(above: 15pt, below: 9pt)

#text(fill: muted)[Data check · #report.date]
#block(above: 11pt, below: 16pt, text(size: 21pt, weight: 600, prose(report.name)))

#block(width: 100%, fill: accent.lighten(93%), stroke: (left: 3pt + accent), inset: 13pt)[
  #text(size: 13.5pt, weight: 700, fill: accent, report.verdict)

  #text(size: 10.5pt, prose(report.summary))
]
#if report.data.len() > 0 { block(above: 8pt, text(size: 8pt, fill: muted, prose("Data · " + report.data.join(" ")))) }

#for trend in report.trends.slice(0, calc.min(report.trends.len(), 1)) { block(above: 20pt, chart(trend)) }

#if report.findings.len() > 0 [= Findings]
#let states = (new: ("New", red), open: ("Still open", rgb("#93600a")), resolved: ("Resolved", green))
#for finding in report.findings {
  block(below: 13pt, grid(
    columns: (62pt, 1fr),
    pad(top: 1pt, if finding.worse { tag("Much worse", red) } else { tag(..states.at(finding.state)) }),
    prose(finding.title, body: {
      text(weight: 600, finding.title)
      if finding.evidence.len() > 0 { h(6pt) + finding.evidence.map(id => tag(id, blue)).join(" ") }
      if finding.detail != "" { linebreak() + finding.detail }
    }),
  ))
}

#if report.more != "" { text(fill: muted, report.more) }

#if report.body.len() > 0 [
  = Report
  #markdown(report.body)
]

#if report.trends.len() > 1 [
  = Other trends
  #for trend in report.trends.slice(1) { block(above: 16pt, chart(trend, height: 3cm)) }
]

#if report.trail.len() > 0 [= How it was checked]
#for step in report.trail {
  block(above: 17pt, below: 8pt, sticky: true, tag(step.id, blue) + h(7pt) + text(weight: 600, step.reason))
  set block(spacing: 7pt)
  if step.sql != "" { code(step.sql, lang: "sql") }
  evidence(step)
  for words in (step.note, step.caption).filter(words => words != "") {
    block(text(size: 8pt, fill: muted, breakable(words)))
  }
}
