"""The styles without which a still could not be read, by class.

An untrusted notebook drops style sheets, so a still carries these on its elements.
"""

LOOKS = {
    "heading": "font-weight:600;margin:8px 0 2px;overflow-wrap:anywhere;",
    "note": "font-size:12px;opacity:0.8;overflow-wrap:anywhere;",
    "still": "font-size:12px;font-style:italic;opacity:0.7;margin-bottom:4px;",
    "error": "padding:6px 10px;border-left:4px solid #d1232a;background:#d1232a22;",
    "notice": "margin:6px 0;padding:6px 10px;border-left:4px solid #888888;background:#88888822;",
    "beside": "display:flex;flex-wrap:wrap;gap:4px 16px;",
    "column": "flex-grow:1;flex-basis:200px;min-width:0;",
    "plot": "max-width:100%;margin:0;",
    "table": "overflow-x:auto;",
    "legend": "font-size:12px;margin:4px 0;",
    "key": "display:inline-block;margin-right:10px;",
    "row": "margin:3px 0;",
    "label": "display:flex;align-items:flex-start;gap:8px;font-size:12px;",
    "words": "flex-grow:1;min-width:0;overflow-wrap:anywhere;",
    "tiles": "display:flex;flex-wrap:wrap;align-items:flex-start;",
    "tile": "display:block;box-sizing:border-box;padding:1px;",
    "fill": "display:block;width:100%;height:auto;margin:0;",
    "stripe": "display:block;height:4px;",
    "caption": "display:block;font-size:10px;opacity:0.8;text-align:left;overflow-wrap:anywhere;",
    "fault": "display:block;aspect-ratio:1;max-height:120px;font-size:10px;background:#88888833;",
    "marked": "outline:2px dashed;outline-offset:-2px;",
    "chosen": "outline:3px solid #ffd400;outline-offset:-3px;position:relative;",
    "dimmed": "opacity:0.3;",
    "scene": "position:relative;user-select:none;",
    "layer": "position:absolute;left:0;top:0;width:100%;height:100%;margin:0;",
    "grey": "filter:grayscale(1);",
    "histogram": "display:flex;align-items:flex-end;gap:1px;height:56px;margin-top:6px;",
    "bin": "display:block;flex-grow:1;max-width:24px;min-height:2px;",
    "link": "font-weight:600;flex-shrink:0;",
}
# In a dark theme, plots of lines on white are inverted.
DARK_PLOTS = (
    '[data-jp-theme-light="false"] .bowlab .on-white { filter: invert(0.93) hue-rotate(180deg); }'
)
