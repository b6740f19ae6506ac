"""In release 0.1.0, every namespace had the same default topic."""

from boughtwith.service.domain.errors import SettingsError
from boughtwith.service.settings import FIRST_TOPIC, Settings, variable
from boughtwith.service.store.connection import Store


def refuse_to_switch_topic(settings: Settings, store: Store) -> None:
    """A shop leaves that topic only when told to, since unread events and producers stay there."""
    is_chosen = "kafka_topic" in settings.model_fields_set
    if not settings.logs_to_kafka or is_chosen or settings.kafka_topic == FIRST_TOPIC:
        return
    read_from, sent_to = store.call("HMGET", store.keys.log_state, "id", f"routed:{FIRST_TOPIC}")
    if read_from.startswith(f"{FIRST_TOPIC}:".encode()) if read_from else sent_to:
        setting = variable("kafka_topic")
        raise SettingsError(
            f"The namespace {settings.namespace} has been using the Kafka topic {FIRST_TOPIC}, "
            f"but its default is {settings.kafka_topic}. Set {setting}={FIRST_TOPIC} to go on as "
            "before. If another shop uses that topic too, then stop the senders, wait for a lag "
            f"of 0, and set {setting}={settings.kafka_topic}, also in your own producers."
        )
