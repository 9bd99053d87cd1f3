man_MANS += man/pgshim.7
EXTRA_DIST += man/pgshim.7.in
CLEANFILES += man/pgshim.7

man/pgshim.7: man/pgshim.7.in tools/settings-man$(EXEEXT)
	$(AM_V_GEN)$(MKDIR_P) man && tools/settings-man >$@.settings && \
	sed -e '/^@SETTINGS@$$/{ r $@.settings' -e 'd; }' $(srcdir)/man/pgshim.7.in >$@ && \
	rm $@.settings

dist_man_MANS += man/man3/pg_allgather.3 man/man3/pg_allgatherv.3 man/man3/pg_alloc.3 \
	man/man3/pg_allreduce.3 man/man3/pg_alltoall.3 man/man3/pg_alltoallv.3 \
	man/man3/pg_barrier.3 man/man3/pg_broadcast.3 man/man3/pg_dtype_size.3 \
	man/man3/pg_finalize.3 man/man3/pg_free.3 man/man3/pg_gather.3 man/man3/pg_gatherv.3 \
	man/man3/pg_group_abort.3 man/man3/pg_group_abort_because.3 \
	man/man3/pg_group_create.3 man/man3/pg_group_destroy.3 \
	man/man3/pg_group_from_comm.3 man/man3/pg_group_has_progress_thread.3 \
	man/man3/pg_group_shares_memory.3 man/man3/pg_scan.3 man/man3/pg_exscan.3 \
	man/man3/pg_group_name.3 man/man3/pg_group_set_stream.3 man/man3/pg_group_set_timeout.3 \
	man/man3/pg_group_split.3 man/man3/pg_group_status.3 man/man3/pg_group_stream.3 \
	man/man3/pg_group_timeout.3 man/man3/pg_group_to_comm.3 man/man3/pg_host_state.3 \
	man/man3/pg_host_version.3 man/man3/pg_init.3 man/man3/pg_irecv.3 \
	man/man3/pg_is_initialized.3 man/man3/pg_isend.3 man/man3/pg_last_error.3 \
	man/man3/pg_max_tag.3 man/man3/pg_monitored_barrier.3 man/man3/pg_progress.3 \
	man/man3/pg_rank.3 man/man3/pg_rank_from_world.3 man/man3/pg_rank_to_world.3 \
	man/man3/pg_recv.3 man/man3/pg_reduce.3 man/man3/pg_reduce_scatter.3 \
	man/man3/pg_reduce_scatterv.3 man/man3/pg_report_count.3 man/man3/pg_report_is_due.3 \
	man/man3/pg_scatter.3 man/man3/pg_scatterv.3 \
	man/man3/pg_send.3 man/man3/pg_sendrecv.3 man/man3/pg_size.3 \
	man/man3/pg_status_name.3 man/man3/pg_version.3 man/man3/pg_work_cancel.3 \
	man/man3/pg_work_error.3 man/man3/pg_work_free.3 man/man3/pg_work_received_count.3 \
	man/man3/pg_work_set_callback.3 man/man3/pg_work_source_rank.3 man/man3/pg_work_tag.3 \
	man/man3/pg_work_test.3 man/man3/pg_work_wait.3 man/man3/pg_work_wait_all.3 \
	man/man3/pg_work_wait_any.3 man/man3/pg_work_wait_for.3 man/man3/pg_work_wait_stream.3 \
	man/man3/pg_group_set_stream_order.3 man/man3/pg_group_stream_order.3 \
	man/man3/pg_work_is_on_stream.3 man/man3/pg_world.3 man/man3/pg_op_create.3 \
	man/man3/pg_op_free.3
