#include "store/state.h"

int64_t store_next_version(struct store *store)
{
	store->version = MAX(store->version + 1, store->wall / MICROSECOND);
	return store->version;
}

void store_drop_live_tree(struct store *store)
{
	tree_free(&store->live.tree);
	wait_table_free(&store->live.waits);
	sites_free(&store->live.sites);
	store->live = (struct live_tree){};
}

void store_note_damage(struct store *store, int64_t record)
{
	pthread_mutex_lock(&store->mutex);
	map_insert(&store->damaged, record, NULL);
	pthread_mutex_unlock(&store->mutex);
}
