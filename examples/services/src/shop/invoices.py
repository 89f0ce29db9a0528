"""Reminders of unpaid invoices. Its collaborators have no declared types."""

from dataclasses import dataclass
from datetime import date

FINAL_AFTER_DAYS = 30


@dataclass
class Invoice:
    number: str
    email: str
    due: date


class ReminderService:
    def __init__(self, invoices, mailer, clock):
        self.invoices = invoices
        self.mailer = mailer
        self.clock = clock

    def send_reminders(self):
        sent = []
        for invoice in self.invoices.unpaid():
            days_late = (self.clock.today() - invoice.due).days
            if days_late <= 0:
                continue
            kind = "Final notice" if days_late > FINAL_AFTER_DAYS else "Reminder"
            self.mailer.send(invoice.email, f"{kind}: invoice {invoice.number}")
            sent.append(invoice.number)
        return sent
