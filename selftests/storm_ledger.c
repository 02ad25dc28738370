// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>
#include <unistd.h>

#include "storm_ledger.h"

#define PAGES 16384
/* Tickets that senders may still draw after one of them found the book full. */
#define MARGIN 1024

#define COMPLAIN(flow, ticket, what) \
	FAIL("%s: letter %u %s", flow_names[flow], ticket, what)

/* What one reader has done with a letter. */
struct marks {
	atomic_uint seen;
	atomic_uint finished;
	atomic_uint deliveries; /* a count, for whoever holds the letter */
};

/*
 * Tickets take turns on a page, so each mark is the ticket itself. Marks only
 * rise, in case a process makes one long after the audit.
 */
struct page {
	atomic_uint accepted;
	atomic_uint refused;
	struct marks readers[LEDGER_READERS];
};

struct book {
	atomic_uint issued;
	atomic_uint audited;
	uint64_t arrived;
};

struct desk {
	atomic_int pid;
	atomic_bool sending;
	unsigned int reader;
	struct letter inbox;
};

struct ledger {
	atomic_bool closed;
	struct book books[FLOWS];
	struct desk desks[LEDGER_DESKS];
	struct page pages[FLOWS][PAGES];
};

static struct ledger *ledger;
static struct desk *desk;

const char *const flow_names[FLOWS] = {
	[FLOW_QUEUE] = "queue", [FLOW_BUFFERS] = "pool",
	[FLOW_TOPIC] = "topic", [FLOW_TASKS] = "executor",
	[FLOW_DRAIN] = "drain",
};

void ledger_open(void)
{
	ledger = shared_memory(sizeof(*ledger));
}

static void compose(struct letter *letter)
{
	uint64_t seed = (uint64_t)letter->ticket << 32 ^ letter->sender << 10 ^
			letter->desk << 4 ^ letter->flow;

	for (size_t i = 0; i < sizeof(letter->text) / sizeof(uint32_t); i++)
		letter->text[i] = random_below(&seed, UINT32_MAX);
}

bool letter_is_whole(const struct letter *letter)
{
	struct letter model = *letter;

	compose(&model);
	return !memcmp(&model, letter, sizeof(model));
}

static struct page *page_of(const struct letter *letter)
{
	if (!letter_is_whole(letter))
		FAIL("letter %u of flow %u is torn", letter->ticket,
		     letter->flow);
	return &ledger->pages[letter->flow][letter->ticket % PAGES];
}

/* Returns whether the mark was there already. */
static bool mark(atomic_uint *place, uint32_t ticket)
{
	uint32_t old = *place;

	while (old < ticket &&
	       !atomic_compare_exchange_weak(place, &old, ticket))
		;
	return old == ticket;
}

bool ledger_sit_down(void)
{
	pid_t self = getpid();

	for (desk = ledger->desks; desk < ledger->desks + LEDGER_DESKS;
	     desk++) {
		pid_t nobody = 0;

		if (atomic_compare_exchange_strong(&desk->pid, &nobody, self))
			return true;
	}
	return false;
}

bool ledger_begin_sending(enum flow flow)
{
	uint32_t audited;

	/* Either the auditor sees this, or this sees the books closed. */
	desk->sending = true;
	audited = ledger->books[flow].audited;
	if (!ledger->closed &&
	    ledger->books[flow].issued - audited < PAGES - MARGIN)
		return true;
	ledger_end_sending();
	return false;
}

void ledger_end_sending(void)
{
	desk->sending = false;
}

void ledger_write(enum flow flow, struct letter *letter)
{
	letter->flow = flow;
	letter->ticket = ++ledger->books[flow].issued;
	letter->desk = desk - ledger->desks;
	letter->sender = desk->pid;
	compose(letter);
}

void ledger_accepted(const struct letter *letter)
{
	mark(&page_of(letter)->accepted, letter->ticket);
}

void ledger_refused(const struct letter *letter)
{
	mark(&page_of(letter)->refused, letter->ticket);
}

/*
 * Only for the drain. Where receivers die, a letter that was granted to a dying
 * one comes late, and yet as its first delivery.
 */
static void check_order(const struct letter *letter)
{
	static struct {
		pid_t sender;
		uint32_t ticket;
	} newest[LEDGER_DESKS];

	if (newest[letter->desk].sender == letter->sender &&
	    newest[letter->desk].ticket > letter->ticket)
		COMPLAIN(letter->flow, letter->ticket, "was overtaken");
	newest[letter->desk].sender = letter->sender;
	newest[letter->desk].ticket = letter->ticket;
}

void ledger_delivered(const struct letter *letter, unsigned int reader,
		      unsigned int deliveries)
{
	struct marks *marks = &page_of(letter)->readers[reader];
	uint32_t flow = letter->flow, ticket = letter->ticket;

	if (marks->finished == ticket || ticket <= ledger->books[flow].audited)
		COMPLAIN(flow, ticket, "came back after its end");
	if (flow == FLOW_DRAIN)
		check_order(letter);
	if (marks->seen != ticket)
		marks->deliveries = 0;
	if (deliveries && deliveries <= marks->deliveries)
		COMPLAIN(flow, ticket, "came twice as the same delivery");
	marks->deliveries = deliveries;
	mark(&marks->seen, ticket);
}

void ledger_undelivered(const struct letter *letter, unsigned int reader)
{
	page_of(letter)->readers[reader].deliveries--;
}

void ledger_finished(const struct letter *letter, unsigned int reader)
{
	if (mark(&page_of(letter)->readers[reader].finished, letter->ticket))
		COMPLAIN(letter->flow, letter->ticket, "ended twice");
}

struct letter *ledger_inbox(unsigned int reader)
{
	desk->reader = reader;
	return &desk->inbox;
}

static void note_seen(const struct letter *letter, unsigned int reader)
{
	mark(&page_of(letter)->readers[reader].seen, letter->ticket);
}

void ledger_file_inbox(void)
{
	note_seen(&desk->inbox, desk->reader);
	ledger_finished(&desk->inbox, desk->reader);
	memset(&desk->inbox, 0, sizeof(desk->inbox));
}

/* A letter that is there in part is either filed already, or not acknowledged. */
static void look_into_inbox(const struct desk *other)
{
	struct letter copy = *(const volatile struct letter *)&other->inbox;

	if (letter_is_whole(&copy))
		note_seen(&copy, other->reader);
}

void ledger_clear_desk(pid_t dead)
{
	for (int i = 0; i < LEDGER_DESKS; i++) {
		struct desk *other = &ledger->desks[i];

		if (other->pid != dead)
			continue;
		look_into_inbox(other);
		memset(&other->inbox, 0, sizeof(other->inbox));
		other->sending = false;
		other->pid = 0;
	}
}

void ledger_close_books(bool closed)
{
	ledger->closed = closed;
}

bool ledger_books_are_closed(void)
{
	return ledger->closed;
}

bool ledger_has_senders(void)
{
	for (int i = 0; i < LEDGER_DESKS; i++) {
		if (ledger->desks[i].sending)
			return true;
	}
	return false;
}

/* A letter with neither of its sender's marks was being sent at a death. */
static bool audit_ticket(enum flow flow, uint32_t ticket)
{
	const struct page *page = &ledger->pages[flow][ticket % PAGES];
	bool seen = page->readers[0].seen == ticket;
	bool seen_by_second = page->readers[1].seen == ticket;

	if (flow == FLOW_TOPIC && seen != seen_by_second)
		COMPLAIN(flow, ticket, "reached only one subscriber");
	if (page->accepted == ticket && !seen)
		COMPLAIN(flow, ticket, "was lost");
	if (page->refused == ticket && seen)
		COMPLAIN(flow, ticket, "was refused, and yet arrived");
	return seen;
}

uint64_t ledger_audit(enum flow flow)
{
	struct book *book = &ledger->books[flow];

	for (int i = 0; i < LEDGER_DESKS; i++)
		look_into_inbox(&ledger->desks[i]);
	while (book->audited < book->issued)
		book->arrived += audit_ticket(flow, ++book->audited);
	return book->arrived;
}
