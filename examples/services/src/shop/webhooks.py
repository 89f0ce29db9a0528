"""Telling partners of events. Its collaborators have no declared types."""


class WebhookSender:
    def __init__(self, subscriptions, http):
        self.subscriptions = subscriptions
        self.http = http

    async def deliver(self, topic, payload):
        delivered = 0
        for url in await self.subscriptions.urls_for(topic):
            response = await self.http.post(url, json={"topic": topic, "data": payload})
            if response.status_code == 410:
                await self.subscriptions.remove(url)
            elif response.status_code < 300:
                delivered += 1
        return delivered
