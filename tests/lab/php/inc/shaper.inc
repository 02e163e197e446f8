<?php
/* The traffic shaper, without which the filter cannot reload. */

function filter_generate_altq_queues()
{
}
