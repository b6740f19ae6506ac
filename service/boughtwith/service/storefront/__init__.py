"""The demo shop's site, which uses the widget and the API as any shop would."""
