#pragma once

#include <string>
#include <string_view>

namespace xferkit::render {

inline constexpr std::string_view page_style = R"css(
:root { color-scheme: light dark; --page: #f4f5f7; --card: #fff; --ink: #1a202c; --quiet: #5c6677;
  --rule: #e2e5eb; --well: #f1f3f6; --accent: #0b7268; --alarm: #b42318; --warn: #fdf3d7 }
@media (prefers-color-scheme: dark) {
  :root { --page: #101318; --card: #191e26; --ink: #e7eaf0; --quiet: #9ba5b5; --rule: #2b323e;
    --well: #222833; --accent: #4fd1bf; --alarm: #ff8b80; --warn: #3b3112 }
}
.c0 { --c: #14a08f } .c1 { --c: #e8912d } .c2 { --c: #4283e0 } .c3 { --c: #9466dc }
.c4 { --c: #dd5f87 } .c5 { --c: #86a928 } .c6 { --c: #8d97a6 } .c7 { --c: #a9744f }
.upload { --c: #4283e0 } .kernel { --c: #14a08f } .download { --c: #e8912d }

* { box-sizing: border-box }
body { margin: 0; background: var(--page); color: var(--ink); overflow-wrap: anywhere;
  font: 15px/1.5 Inter, system-ui, "Segoe UI", Roboto, sans-serif; font-variant-numeric: tabular-nums }
main { max-width: 1120px; margin: auto; padding: 40px 20px }
h1 { margin: 0; font-size: 30px; letter-spacing: -.02em }
h2 { margin: 0; font-size: 21px; letter-spacing: -.01em }
h3 { margin: 24px 0 8px; font-size: 12px; letter-spacing: .06em; text-transform: uppercase; color: var(--quiet) }
h4 { margin: 16px 0 4px; font-size: 15px }
p { margin: 2px 0 }
section { margin-top: 20px; padding: 24px 28px; background: var(--card); border: 1px solid var(--rule); border-radius: 12px }
nav { display: flex; flex-wrap: wrap; gap: 6px; margin-top: 16px }
nav a { padding: 3px 12px; border: 1px solid var(--rule); border-radius: 14px; background: var(--card);
  color: var(--accent); font-size: 13px; text-decoration: none }
nav a:hover { border-color: var(--accent) }
.quiet, .caption { color: var(--quiet) }
.caption { margin-top: 8px; font-size: 13px }
.figure { text-align: right; white-space: nowrap }
.warning { margin-top: 16px; padding: 10px 16px; border-radius: 8px; background: var(--warn) }

.scroll { margin-top: 10px; overflow-x: auto }
table { width: 100%; border-collapse: collapse; font-size: 14px; overflow-wrap: break-word }
th { color: var(--quiet); font-size: 13px; font-weight: 500; text-align: left }
th, td { max-width: 30em; padding: 6px 18px 6px 0; vertical-align: top }
td { border-top: 1px solid var(--rule) }
summary { margin-top: 20px; color: var(--accent); cursor: pointer; font-size: 14px }

.figures { display: grid; grid-template-columns: repeat(auto-fit, minmax(140px, 1fr)); gap: 10px; margin-top: 16px }
.figures div { padding: 10px 14px; border-radius: 8px; background: var(--well); color: var(--quiet); font-size: 13px }
.figures b { display: block; color: var(--ink); font-size: 21px; font-weight: 600 }
.figures div:first-child b { color: var(--accent) }

.ranking { display: grid; grid-template-columns: minmax(0, 2fr) minmax(0, 3fr) 4.8em 3.8em; column-gap: 12px;
  align-items: center; font-size: 14px }
.plan { font: 13px/1.3 ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace }
.plan:first-child { font-weight: 700 }
.plan em { color: var(--alarm) }
.track, .lane { position: relative }
.track { min-height: 28px; align-self: stretch }
.track i, .lane i { position: absolute }
.bar { top: calc(50% - 8px); height: 16px; min-width: 2px; border-radius: 0 3px 3px 0; background: var(--c) }
.range { top: calc(50% - 4px); height: 8px; border: solid var(--ink); border-width: 0 1px;
  background: linear-gradient(var(--ink), var(--ink)) center / 100% 1px no-repeat }
.floor { top: 0; bottom: 0; border-left: 1px dashed var(--ink) }

.timeline { display: grid; grid-template-columns: 5.5em minmax(0, 1fr) 5.5em; gap: 4px 12px; align-items: center; font-size: 13px }
.lane { height: 24px; overflow: hidden; border-radius: 3px; background: var(--well) }
.lane i { top: 0; bottom: 0; min-width: 1px; background: var(--c) }
.lane .odd { opacity: .65 }
.axis { display: flex; justify-content: space-between; color: var(--quiet); font-size: 12px }

.findings { display: grid; grid-template-columns: 5em minmax(0, 1fr); gap: 6px 12px; margin: 0; font-size: 14px }
.findings dt { font-weight: 600 }
.findings dd { margin: 0 }
.findings .Wrong, .findings .Failed { color: var(--alarm) }

.plots { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(440px, 100%), 1fr)); gap: 8px 32px; font-size: 14px }
.sizes { display: block; width: 100% }
.sizes text { fill: var(--quiet); font-size: 11px }
.sizes .grid { stroke: var(--rule) }
.sizes .crossover { fill: var(--accent); opacity: .09 }
.sizes polyline { fill: none; stroke: var(--c); stroke-width: 2; stroke-linejoin: round }
.sizes .limit { stroke: var(--ink); stroke-width: 1; stroke-dasharray: 4 3 }
.sizes circle { fill: var(--c); stroke: var(--card) }
.legend { display: flex; flex-wrap: wrap; gap: 0 14px; margin: 4px 0 8px; padding: 0; list-style: none; font-size: 13px }
.legend i { display: inline-block; width: 14px; margin-right: 5px; border-top: 3px solid var(--c); vertical-align: middle }
.legend .limit { border-top: 1px dashed var(--ink) }

@media (max-width: 700px) {
  main { padding: 20px 8px }
  section { padding: 16px }
  .ranking { grid-template-columns: minmax(0, 1fr) 4.8em 3.8em }
  .plan { grid-column: 1 / -1; margin-top: 6px }
}
@media print {
  * { print-color-adjust: exact }
  nav { display: none }
  section { break-inside: avoid }
}
)css";

/// Everything before a page's content. It has no scripts, and its policy forbids them and every
/// fetch.
[[nodiscard]] inline std::string page_start() {
  return "<!DOCTYPE html>\n<html lang='en'>\n<head>\n<meta charset='utf-8'>\n"
         "<meta http-equiv='Content-Security-Policy' "
         "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
         "<meta name='viewport' content='width=device-width, initial-scale=1'>\n"
         "<title>xferkit report</title>\n<style>" +
         std::string(page_style) + "</style>\n</head>\n<body>\n<main>\n";
}

}  // namespace xferkit::render
