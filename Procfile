web: daybook web --only
bot: daybook bot
scheduler: daybook scheduler
worker: daybook worker
