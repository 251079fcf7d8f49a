"""Replaces Django's `{% csrf_token %}`, which every form must have, so that no form can lack its `once`."""

from django import template
from django.template.defaulttags import CsrfTokenNode
from django.utils.html import format_html
from django.utils.safestring import SafeString

from workflows.support.ids import new_public_id

register = template.Library()


@register.simple_tag(takes_context=True)
def csrf_token(context: template.Context) -> SafeString:
    token = CsrfTokenNode().render(context)
    return format_html('{}<input type="hidden" name="once" value="{}">', token, new_public_id())
