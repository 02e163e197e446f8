<?php
/* The FRR package: it checks nothing, saves nothing and returns nothing. */

function frr_generate_config()
{
	lab_restart('frr');
}
