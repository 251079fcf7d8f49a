"""What every kind of document is read into."""

import re
from dataclasses import dataclass

NUMBERED_HEADING = re.compile(
    r"第\s*[一二三四五六七八九十百零〇\d\s-]+\s*[編章節條](之\S+)?(\s+[^，。；]{1,30})?"
    r"|(?i:chapter|section|article|part|appendix) [\dIVXA-Z][\d.IVX]*([:.–—-]? [A-Z][^.,;]{1,60})?"
    r"|\d{1,2}(\.\d{1,2})+\.? [A-Z\u4e00-\u9fff][^.,;，。；]{1,60}"
)


@dataclass
class Paragraph:
    text: str
    heading: bool = False
    # A page's header or footer, which is under no heading.
    in_margin: bool = False


Page = list[Paragraph]
