libengine_la_SOURCES += core/report/report.c core/report/report.h core/report/output.c core/report/output.h core/report/parts.h \
	core/report/counters.c core/report/counters.h core/report/summary.c core/report/table.c \
	core/report/event.h core/report/json.c core/report/quote.c core/report/trace.c
