bot: daybook bot
scheduler: daybook scheduler
worker: daybook worker
