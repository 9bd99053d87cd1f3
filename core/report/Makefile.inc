libengine_la_SOURCES += core/report/event.h core/report/ticks.c core/report/ticks.h \
	core/report/report.c core/report/report.h
libengine_la_SOURCES += core/report/comms.c core/report/comms.h core/report/counters.c \
	core/report/counters.h core/report/lateness.c core/report/lateness.h core/report/names.c core/report/names.h \
	core/report/sites.c core/report/sites.h core/report/tally.c core/report/tally.h \
	core/report/trace.c core/report/trace.h
libengine_la_SOURCES += core/report/rank.c core/report/rank.h core/report/rows.c core/report/rows.h \
	core/report/parts.c core/report/parts.h core/report/snapshot.c core/report/snapshot.h \
	core/report/stream.c core/report/stream.h
libengine_la_SOURCES += core/report/json.c core/report/output.c core/report/output.h \
	core/report/quote.c core/report/quote.h core/report/summary.c core/report/summary.h \
	core/report/table.c
