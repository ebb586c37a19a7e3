"""One module for each page. `bot.web.site` lists their `ROUTES`."""
